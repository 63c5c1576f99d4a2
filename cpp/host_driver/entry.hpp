// What every generated entry point does around its body.
#pragma once

#include <mutex>

#include "faults.hpp"
#include "objects.hpp"
#include "outputs.hpp"
#include "tracing.hpp"

namespace host {

struct Site {
  const char* name;        // cuMemAlloc
  const char* symbol;      // cuMemAlloc_v2
  const char* parameters;  // their names, with spaces between
};

struct Symbol {
  std::string_view name;
  int version;
  bool per_thread;
  void* address;
};

extern const std::vector<Symbol> kSymbols;   // by name, then by version
inline const char* status_name(int status);  // null for an unknown one

// Failed calls since the harness last asked, so that one failure in a long loop is seen.
struct Failures {
  long count = 0;
  const char* first_call = "";
  int first_status = 0;
};

inline Failures failures;
inline long calls = 0;
inline std::mutex checking_lock;

inline CUresult count_failure(const Site& site, CUresult status) {
  if (status != CUDA_SUCCESS && failures.count++ == 0) {
    failures.first_call = site.name;
    failures.first_status = status;
  }
  return status;
}

// Libraries probe the driver with these, and take a refusal as an answer.
inline bool is_lookup(std::string_view name) {
  return name == "cuGetProcAddress" || name == "cuGetExportTable";
}

inline CUresult check_initialized(std::string_view name) {
  const bool exempt = name == "cuInit" || name == "cuDriverGetVersion" ||
                      name == "cuGetErrorName" || name == "cuGetErrorString";
  REQUIRE(initialized || exempt, NOT_INITIALIZED);
  return CUDA_SUCCESS;
}

template <auto Body, class... Args>
__attribute__((always_inline)) inline CUresult enter(const Site& site, Args... args) {
  if constexpr (kCensus) ++calls;
  if (is_lookup(site.name)) return Body(args...);  // folded at compile time
  if constexpr (kFaulty) {
    if (const CUresult status = fault.inject(site.name)) return count_failure(site, status);
  }
  if constexpr (kChecking) {
    const std::lock_guard<std::mutex> guard(checking_lock);
    recorder.begin(site.parameters, args...);
    CUresult status = check_initialized(site.name);
    if (status == CUDA_SUCCESS) status = Body(args...);
    recorder.end(site.name, site.symbol, status);
    return count_failure(site, status);
  } else if constexpr (kTracing) {
    const TracedCall mark(site.symbol);
    return count_failure(site, Body(args...));
  } else {
    return count_failure(site, Body(args...));
  }
}

inline CUresult refuse() {
  if constexpr (kChecking) recorder.remark = "the host driver implements this call";
  return CUDA_ERROR_NOT_SUPPORTED;
}

__attribute__((noinline)) inline CUresult unsupported(const Site& site) {
  return enter<&refuse>(site);
}

// A function with no body fails, since its caller would act on outputs that mean nothing. Only a
// census wants such a call to succeed.
template <class... Outputs>
__attribute__((always_inline)) inline CUresult without_body(const Site& site,
                                                            [[maybe_unused]] Outputs... outputs) {
  if constexpr (kCensus) {
    ++calls;
    (write_output(outputs), ...);
    return CUDA_SUCCESS;
  } else {
    return unsupported(site);
  }
}

}  // namespace host
