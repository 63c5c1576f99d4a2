// The backing of managed and pinned memory, which the host may read and write.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <unordered_map>

namespace host {

class ManagedHeap {
 public:
  // Returns 0 if there is no room.
  uint64_t allocate(size_t size) {
    void* block = size < kLarge ? std::calloc(1, size + kAlignment)
                                : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!block || block == MAP_FAILED) return 0;
    const uint64_t address = (reinterpret_cast<uint64_t>(block) + kAlignment - 1) & -kAlignment;
    const std::lock_guard<std::mutex> guard(lock_);
    blocks_[address] = {block, size};
    return address;
  }

  // Any other address is left alone.
  void release(uint64_t address) {
    const std::lock_guard<std::mutex> guard(lock_);
    if (const auto entry = blocks_.extract(address)) {
      const auto [block, size] = entry.mapped();
      size < kLarge ? std::free(block) : void(munmap(block, size));
    }
  }

 private:
  static constexpr uint64_t kAlignment = 256;
  // From this size on, pages that are never touched cost nothing, so the host's memory is no limit.
  static constexpr size_t kLarge = 1 << 20;

  std::mutex lock_;
  std::unordered_map<uint64_t, std::pair<void*, size_t>> blocks_;
};

// It is never destroyed, since programs free memory while they exit.
inline ManagedHeap& managed_heap = *new ManagedHeap;

}  // namespace host
