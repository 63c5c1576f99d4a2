// Tells the command that started the program what it should say afterwards, through a file.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "call.hpp"

namespace host {

inline constexpr char kLogVariable[] = "CUDA_OVERHEAD_HOST_LOG";
// For a program that clears its environment.
inline const char* const log_at_start =
    std::getenv(kLogVariable) ? strdup(std::getenv(kLogVariable)) : nullptr;

// Returns false if the line could not be written. A process writes each line once. The caller
// holds the lock.
inline bool report(const char* kind, const std::string& subject, const char* detail = "") {
  static auto& written = lasting<std::set<std::string>>();
  const std::string line = std::string(kind) + '\t' + subject + '\t' + detail + '\n';
  const char* path = std::getenv(kLogVariable) ? std::getenv(kLogVariable) : log_at_start;
  if (!path || written.count(line)) return true;
  const int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return errno == ENOENT;  // the command has ended
  const bool is_whole = write(file, line.data(), line.size()) == static_cast<ssize_t>(line.size());
  close(file);
  if (is_whole) written.insert(line);
  return is_whole;
}

// From the first launch on, whatever the program computes may be false.
inline void report_launch() {
  static bool reported = false;
  if (!reported) reported = report("launch", "");
}

}  // namespace host
