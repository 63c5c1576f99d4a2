#include <nvrtc.h>

#include "twin.hpp"

using Strings = std::vector<std::string>;

static std::vector<const char*> c_strings(const Strings& strings) {
  std::vector<const char*> pointers;
  for (const auto& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

static Status create_destroy(Bench& bench, const Strings& headers, const Strings& names) {
  const auto source = bench.constant("SOURCE"), file = bench.constant("FILE_NAME");
  const auto header_array = c_strings(headers), name_array = c_strings(names);
  const int count = static_cast<int>(headers.size());
  nvrtcProgram program{};
  nvrtcResult created{}, destroyed{};
  for (auto _ : bench.loop()) {
    created = nvrtcCreateProgram(&program, source.c_str(), file.c_str(), count, header_array.data(),
                                 name_array.data());
    destroyed = nvrtcDestroyProgram(&program);
  }
  return {created, destroyed};
}

TWIN(nvrtc, nvrtc_create_program) { return create_destroy(bench, {}, {}); }

TWIN(nvrtc, nvrtc_create_program_100_headers) {
  return create_destroy(bench, bench.constants("HEADERS"), bench.constants("HEADER_NAMES"));
}

TWIN(nvrtc, nvrtc_compile_program) {
  const auto source = bench.constant("SOURCE"), file = bench.constant("FILE_NAME");
  const auto options = bench.compile_options();
  const auto option_array = c_strings(options);
  nvrtcProgram program{};
  nvrtcResult created{}, compiled{}, destroyed{};
  for (auto _ : bench.loop()) {
    created = nvrtcCreateProgram(&program, source.c_str(), file.c_str(), 0, nullptr, nullptr);
    compiled = nvrtcCompileProgram(program, static_cast<int>(options.size()), option_array.data());
    destroyed = nvrtcDestroyProgram(&program);
  }
  return {created, compiled, destroyed};
}
