// The host runtime: a libcudart.so.13 on the host driver. The functions here return no status.
#include "runtime.inc"

#include <cctype>

EXPORT const char* cudaGetErrorName(cudaError_t error) {
  const char* name = runtime::error_name(error);
  return name ? name : "unrecognized error code";
}

// From cudaErrorInvalidValue comes "invalid value".
EXPORT const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  if (error == cudaErrorMemoryAllocation) return "out of memory";
  const std::lock_guard<std::mutex> guard(runtime::registry.lock);
  static auto& texts = *new std::unordered_map<int, std::string>;
  const char* name = runtime::error_name(error);
  if (!name) return cudaGetErrorName(error);
  const auto [entry, is_new] = texts.try_emplace(error);
  for (const char* c = name + std::strlen("cudaError"); is_new && *c; ++c) {
    if (std::isupper(*c) && !entry->second.empty()) entry->second += ' ';
    entry->second += std::tolower(*c);
  }
  return entry->second.c_str();
}

EXPORT cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
