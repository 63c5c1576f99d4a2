// Reading another process's memory. What cannot be read is reported, and harms neither process.
#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace profiler {

class RemoteMemory {
 public:
  explicit RemoteMemory(int process) : process_(process) {}

  bool read(uint64_t address, void* buffer, size_t size) {
    if (frames_.give(address, buffer, size) || recent_.give(address, buffer, size)) return true;
    // The fields of a struct are read one after another, so what follows comes along.
    const size_t ahead = std::min<size_t>(sizeof recent_.bytes, kPage - address % kPage);
    if (size > ahead) return copy(address, buffer, size);
    recent_.start = address;
    recent_.size = copy(address, recent_.bytes, ahead) ? ahead : 0;
    recent_.data = recent_.bytes;
    return recent_.give(address, buffer, size);
  }

  // A frame's callers lie just below it. One read of them all is the nearest thing to a snapshot.
  void fetch_frames(uint64_t top) {
    const uint64_t end = top + kFrameBytes;
    iovec here[kPages], there[kPages];
    char* place = std::end(frames_.bytes);
    uint64_t upper = end;
    for (int i = 0; i < kPages; ++i) {  // downwards, since reading stops at the first that fails
      const uint64_t lower = (upper - 1) / kPage * kPage;
      place -= upper - lower;
      here[i] = {place, upper - lower};
      there[i] = {reinterpret_cast<void*>(lower), upper - lower};
      upper = lower;
    }
    const ssize_t size = process_vm_readv(process_, here, kPages, there, kPages, 0);
    frames_.size = size > 0 ? size : 0;
    frames_.start = end - frames_.size;
    frames_.data = std::end(frames_.bytes) - frames_.size;
  }

  void forget() { frames_.size = recent_.size = 0; }

 private:
  static constexpr size_t kPage = 4096, kFrameBytes = 96;
  static constexpr int kPages = 3;

  template <size_t Size>
  struct Window {
    uint64_t start = 0, size = 0;
    const char* data = nullptr;
    char bytes[Size];

    bool give(uint64_t address, void* buffer, size_t wanted) const {
      if (address < start || wanted > size || address - start > size - wanted) return false;
      std::memcpy(buffer, data + (address - start), wanted);
      return true;
    }
  };

  bool copy(uint64_t address, void* buffer, size_t size) const {
    const iovec here{buffer, size}, there{reinterpret_cast<void*>(address), size};
    return process_vm_readv(process_, &here, 1, &there, 1, 0) == static_cast<ssize_t>(size);
  }

  const int process_;
  Window<kPages * kPage> frames_;
  Window<256> recent_;
};

}  // namespace profiler
