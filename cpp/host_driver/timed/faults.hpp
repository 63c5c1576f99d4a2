// Fault injection for the faulty build: CUDA_OVERHEAD_HOST_FAULT=CALL:ACTION[:NTH[:STATUS]].
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <string_view>

#include "build.hpp"

namespace host {

class Fault {
 public:
  Fault() {
    if (const char* text = std::getenv("CUDA_OVERHEAD_HOST_FAULT"); text && *text) {
      std::sscanf(text, "%79[^:]:%15[^:]:%ld:%d", call_, action_, &nth_, &status_);
      valid_ =
          is("once") || is("always") || is("sticky") || is("crash") || is("hang") || is("queue");
    }
  }

  bool valid() const { return valid_; }
  std::string_view call() const { return call_; }

  // Returns the status that replaces this call, or success to let it run.
  CUresult inject(std::string_view call) {
    const auto status = static_cast<CUresult>(status_);
    // Like a kernel's fault, a sticky one first shows when the context is drained.
    spoiled_ = spoiled_ || (pending_ && call == "cuCtxSynchronize");
    if (spoiled_) return status;
    if (is("queue") && call == "cuCtxSynchronize") seen_ = 0;
    if (call != call_ || ++seen_ < nth_) return CUDA_SUCCESS;
    if (is("queue")) usleep(20);  // a full queue: each further call waits for the device
    if (is("crash")) {
      const rlimit no_core{0, 0};
      setrlimit(RLIMIT_CORE, &no_core);
      std::raise(SIGSEGV);
    }
    while (is("hang")) pause();
    pending_ = is("sticky");
    return is("always") || (is("once") && seen_ == nth_) ? status : CUDA_SUCCESS;
  }

 private:
  bool is(std::string_view action) const { return action == action_; }

  char call_[80] = "";
  char action_[16] = "";
  long nth_ = 1;
  int status_ = CUDA_ERROR_LAUNCH_FAILED;
  long seen_ = 0;
  bool valid_ = true;
  bool pending_ = false;
  bool spoiled_ = false;
};

inline Fault fault;

}  // namespace host
