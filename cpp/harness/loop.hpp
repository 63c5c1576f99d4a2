// The clock, batching and draining behind `for _ in bench.loop()`, shared by Python and C++.
#pragma once

#include <cuda.h>

#include <cstdint>

int64_t now_ns();

class Loop {
 public:
  // Runs `lead` untimed iterations and then `iterations` timed ones, at most `batch` at a time.
  Loop(int64_t iterations, int64_t lead, int64_t batch)
      : timed_left_(iterations), lead_left_(lead), batch_(batch) {}

  // Stops the clock, drains the context and starts the clock again. Returns the size of the next
  // batch, or 0 at the end or when the drain fails.
  int64_t next_batch();

  struct [[maybe_unused]] Tick {};
  struct End {};
  struct Iterator {
    Loop* loop;
    int64_t left;

    bool operator!=(End) { return __builtin_expect(left > 0, 1) || (left = loop->next_batch()); }
    void operator++() { --left; }
    Tick operator*() const { return {}; }
  };

  Iterator begin() { return {this, 0}; }
  End end() { return {}; }

  // Set only in a trace. It gets the size of each timed batch before it, and 0 after it.
  static inline void (*mark_batch)(int64_t) = nullptr;

  int64_t elapsed_ns = 0;  // inside timed batches
  int64_t drain_ns = 0;    // after timed batches
  int64_t batches = 0;     // timed ones
  CUresult drain_status = CUDA_SUCCESS;
  bool finished = false;

 private:
  int64_t timed_left_;
  int64_t lead_left_;
  int64_t batch_;
  int64_t started_ = 0;
  bool timing_ = false;
};
