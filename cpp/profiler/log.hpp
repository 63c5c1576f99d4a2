// A file that entries are appended to through a moving window, so that memory does not grow with
// it.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <string>

namespace profiler {

template <class Entry>
class Log {
 public:
  Log(std::string path, std::atomic<int64_t>& count) : path_(std::move(path)), count_(count) {}

  // Returns false if there is no room. The caller holds a lock.
  bool append(const Entry& entry) {
    const int64_t count = count_.load(std::memory_order_relaxed);
    if (count % kWindow == 0 && !move_window(count)) return false;
    window_[count % kWindow] = entry;
    count_.store(count + 1, std::memory_order_release);
    return true;
  }

 private:
  static constexpr int64_t kWindow = 1 << 16, kBytes = kWindow * sizeof(Entry);
  static constexpr int64_t kMostBytes = int64_t{4} << 30;

  // The file is not kept open: a program may close every descriptor that it does not know.
  bool move_window(int64_t count) {
    const int64_t start = count * sizeof(Entry);
    if (is_full_ || start >= kMostBytes) return false;
    if (window_) munmap(window_, kBytes);
    const int before = errno;
    const int file = TEMP_FAILURE_RETRY(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    void* mapped = MAP_FAILED;
    if (file >= 0 && posix_fallocate(file, start, kBytes) == 0) {
      mapped = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, start);
    }
    if (file >= 0) close(file);
    errno = before;
    window_ = static_cast<Entry*>(mapped);
    is_full_ = mapped == MAP_FAILED;
    return !is_full_;
  }

  const std::string path_;
  std::atomic<int64_t>& count_;
  Entry* window_ = nullptr;
  bool is_full_ = false;
};

}  // namespace profiler
