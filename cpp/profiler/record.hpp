// What a profile records, in a file that outlives a crash. profiler/record.py reads it.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string_view>

namespace profiler {

// A sum, of which a step's part counts only once that step has finished.
struct Tally {
  std::atomic<int64_t> total;
  int64_t finished, abandoned;

  void operator+=(int64_t amount) { total.fetch_add(amount, std::memory_order_relaxed); }
  void settle(bool has_finished) {
    (has_finished ? finished : abandoned) += total - finished - abandoned;
  }
};

// The first epoch is all that lies outside the steps. The second is the warm-up, and each later one
// has twice the steps of the one before, so that more can be left out afterwards.
struct Epoch {
  std::atomic<int64_t> steps, total_ns, references, reference_ns;
  double squares;
  Tally moving_ns, sampling_ns, counting_ns;
};

// An instruction of the user's, and what ran beneath it. Texts are offsets.
struct Place {
  int32_t file, line, offset, kind;
};

// The calls of one function from a place, or with no name, the samples at a megabyte of code.
struct Cell {
  int32_t epoch, place, name, code;
  Tally count, ns;
  // The cells that the step in progress has added to are a list.
  std::atomic<int32_t> is_listed;
  int32_t next;
};

struct Record {
  int64_t started_ns, latest_ns, overflowed, wrapper_ns, places_used, cells_used, text_used,
      samples;
  // The command adds up how often, and for how long, its guard on files held the sampled thread.
  std::atomic<int64_t> sampled_thread, held_calls, held_ns;
  int32_t recent[256];  // the places of the latest samples
  Epoch epochs[48];
  char text[1 << 20];
  Place places[1 << 16];
  Cell cells[1 << 18];
};

inline Record* record = nullptr;

inline uint64_t mix(uint64_t a, uint64_t b) {
  const auto product = static_cast<__uint128_t>(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// Numbers by hash. It allocates nothing and is read without a lock, so a signal handler may use it.
class Index {
 public:
  // 0 for a hash that is not there.
  int find(uint64_t hash) const {
    for (size_t slot = hash & kMask;; slot = (slot + 1) & kMask) {
      const uint64_t entry = entries_[slot].load(std::memory_order_acquire);
      if (!entry || !((entry ^ hash) & ~kMask)) return entry & kMask;
    }
  }

  // `make` gives the number, or 0 if the record has no room.
  template <class Make>
  int add(uint64_t hash, Make make) {
    while (busy_.test_and_set(std::memory_order_acquire)) {
    }
    int number = find(hash);
    if (!number && used_ < kMask / 2 && (number = make())) {
      size_t slot = hash & kMask;
      while (entries_[slot]) slot = (slot + 1) & kMask;
      entries_[slot].store((hash & ~kMask) | number, std::memory_order_release), ++used_;
    }
    if (!number) record->overflowed = 1;
    busy_.clear(std::memory_order_release);
    return number;
  }

 private:
  static constexpr uint64_t kMask = (1 << 20) - 1;
  std::atomic<uint64_t> entries_[kMask + 1];
  std::atomic_flag busy_;
  size_t used_;
};

inline Index numbers;

template <class T, size_t Size>
int next_of(T (&)[Size], int64_t& used) {
  return used + 1 < static_cast<int64_t>(Size) ? ++used : 0;
}

// A text is stored after a byte of the caller's, and before a zero.
inline int store_text(std::string_view text, char mark) {
  uint64_t hash = 1;
  for (const char c : text) hash = mix(hash, c);
  return numbers.add(hash, [&]() -> int {
    const size_t start = record->text_used + 2;
    if (start + text.size() >= sizeof record->text) return 0;
    record->text[start - 1] = mark;
    std::memcpy(record->text + start, text.data(), text.size());
    record->text_used = start + text.size();
    return start;
  });
}

inline Cell& cell_of(int epoch, int place, const char* name, int code) {
  const uint64_t hash =
      mix(uint64_t(epoch) << 32 | place, reinterpret_cast<uint64_t>(name) ^ uint64_t(code) << 1);
  if (const int number = numbers.find(hash)) return record->cells[number];
  const int text = name ? store_text(name, 0) : 0;
  return record->cells[numbers.add(hash, [&] {
    const int number = next_of(record->cells, record->cells_used);
    Cell& cell = record->cells[number];
    cell.epoch = epoch, cell.place = place, cell.name = text, cell.code = code;
    return number;
  })];
}

inline std::atomic<int32_t> first_listed{0};

inline void add_to(Cell& cell, int64_t ns) {
  cell.count += 1;
  if (ns) cell.ns += ns;
  if (!cell.epoch || cell.is_listed.load(std::memory_order_relaxed) || cell.is_listed.exchange(1)) {
    return;
  }
  cell.next = first_listed;
  while (!first_listed.compare_exchange_weak(cell.next, &cell - record->cells)) {
  }
}

inline void settle_step(Epoch& epoch, bool has_finished) {
  for (int32_t number = first_listed.exchange(0); number;) {
    Cell& cell = record->cells[number];
    number = cell.next;
    cell.is_listed = 0;
    cell.count.settle(has_finished);
    cell.ns.settle(has_finished);
  }
  for (Tally* tally : {&epoch.moving_ns, &epoch.sampling_ns, &epoch.counting_ns}) {
    tally->settle(has_finished);
  }
}

}  // namespace profiler
