// The clock that every process of a profile shares.
#pragma once

#include <cstdint>
#include <ctime>

namespace profiler {

inline int64_t now_ns() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace profiler
