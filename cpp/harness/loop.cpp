#include "loop.hpp"

#include <time.h>

#include <algorithm>

int64_t now_ns() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

int64_t Loop::next_batch() {
  const int64_t stopped = now_ns();
  if (finished) return 0;
  const bool was_timing = timing_;
  if (was_timing) {
    elapsed_ns += stopped - started_;
    ++batches;
    if (mark_batch) mark_batch(0);
  }
  // Non-blocking streams ignore the default stream, so only this waits for all of them.
  drain_status = cuCtxSynchronize();

  timing_ = lead_left_ == 0;
  int64_t& left = timing_ ? timed_left_ : lead_left_;
  const int64_t size = drain_status == CUDA_SUCCESS ? std::min(left, batch_) : 0;
  left -= size;
  finished = size == 0;

  if (mark_batch && timing_ && size) mark_batch(size);
  started_ = now_ns();
  if (was_timing) drain_ns += started_ - stopped;
  return size;
}
