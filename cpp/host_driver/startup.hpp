// What every build answers before cuInit: its version, error names and symbol lookup.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "settings.hpp"

#undef cuGetProcAddress

namespace host {

struct Symbol {
  std::string_view name;
  int version;
  bool per_thread;
  void* address;
};

extern const std::vector<Symbol> kSymbols;   // by name, then by version
inline const char* status_name(int status);  // null for an unknown one
inline const char* status_text(int status);

}  // namespace host

namespace host::api {

inline CUresult cuDriverGetVersion(int* version) {
  if (!version) return CUDA_ERROR_INVALID_VALUE;
  *version = settings.version;
  return CUDA_SUCCESS;
}

inline CUresult cuGetErrorName(CUresult error, const char** name) {
  return name && (*name = status_name(error)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

inline CUresult cuGetErrorString(CUresult error, const char** text) {
  return text && (*text = status_text(error)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// NVRTC asks for undocumented tables, and crashes if it is told that they exist.
inline CUresult cuGetExportTable(const void** table, const CUuuid*) {
  if (table) *table = nullptr;
  return CUDA_ERROR_NOT_SUPPORTED;
}

// Gives the newest version of a function that is no newer than the one asked for.
inline CUresult cuGetProcAddress_v2(const char* name, void** address, int version, cuuint64_t flags,
                                    CUdriverProcAddressQueryResult* outcome) {
  if (!name || !address || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  *address = nullptr;
  if (version > settings.version) return CUDA_ERROR_INVALID_VALUE;
  const bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  bool known = false;
  // A census asks for a name that no function could have, and must not pay for a search.
  if (name[0] == 'c' && name[1] == 'u') {
    const auto before = [](const Symbol& symbol, const char* key) { return symbol.name < key; };
    for (auto it = std::lower_bound(kSymbols.begin(), kSymbols.end(), name, before);
         it != kSymbols.end() && it->name == name; ++it) {
      if (it->version > settings.version) continue;
      known = true;
      if (it->version <= version && (per_thread || !it->per_thread)) *address = it->address;
    }
  }
  if (outcome) {
    *outcome = *address ? CU_GET_PROC_ADDRESS_SUCCESS
               : known  ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                        : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  }
  return CUDA_SUCCESS;
}

inline CUresult cuGetProcAddress(const char* name, void** address, int version, cuuint64_t flags) {
  const CUresult status = api::cuGetProcAddress_v2(name, address, version, flags, nullptr);
  return status || *address ? status : CUDA_ERROR_NOT_FOUND;
}

}  // namespace host::api
