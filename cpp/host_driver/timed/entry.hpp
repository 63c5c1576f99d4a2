// What an entry point of a timed build does around its body: no lock, and no test.
#pragma once

#include "failures.hpp"
#include "faults.hpp"
#include "outputs.hpp"

namespace host {

inline long calls = 0;  // only the census build counts, and it has one thread

template <auto Body, class... Args>
__attribute__((always_inline)) inline CUresult enter(const Site& site, Args... args) {
  if constexpr (kCensus) ++calls;
  if constexpr (kBuild == Build::faulty) {
    if (const CUresult status = fault.inject(site.name)) return count_failure(site, status);
  }
  return count_failure(site, Body(args...));
}

// Libraries probe the driver with these, and take a refusal as an answer.
template <auto Body, class... Args>
__attribute__((always_inline)) inline CUresult look_up(const Site&, Args... args) {
  if constexpr (kCensus) ++calls;
  return Body(args...);
}

template <CUresult Status>
CUresult answer() {
  return Status;
}

__attribute__((always_inline)) inline CUresult without_effect(const Site& site) {
  return enter<&answer<CUDA_SUCCESS>>(site);
}

__attribute__((noinline)) inline CUresult unsupported(const Site& site) {
  return enter<&answer<CUDA_ERROR_NOT_SUPPORTED>>(site);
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

EXPORT long hostDriverCalls() { return host::calls; }
