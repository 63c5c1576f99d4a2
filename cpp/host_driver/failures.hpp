// Failed calls since the harness last asked, so that one failure in a long loop is seen.
#pragma once

#include <cuda.h>

#include <atomic>

#include "site.hpp"

namespace host {

struct Failures {
  std::atomic<long> count{0};
  std::atomic<const char*> first_call{""};
  std::atomic<int> first_status{0};
};

inline Failures failures;

inline CUresult count_failure(const Site& site, CUresult status) {
  if (__builtin_expect(status != CUDA_SUCCESS, 0) && failures.count++ == 0) {
    failures.first_call = site.name;
    failures.first_status = status;
  }
  return status;
}

}  // namespace host
