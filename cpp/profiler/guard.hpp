// Reading memory that may just have gone. A thread that is changing its frames leaves them unsound
// for an instant, and a reader that faults then gives up its reading.
#pragma once

#include <csetjmp>
#include <csignal>
#include <utility>

#include "site.hpp"

namespace profiler {

inline PER_THREAD sigjmp_buf* retreat = nullptr;
inline PER_THREAD bool passing_on = false;
inline struct sigaction displaced;

inline void on_fault(int number, siginfo_t* details, void* context) {
  if (retreat) siglongjmp(*retreat, 1);
  const bool has_handler = displaced.sa_handler != SIG_DFL && displaced.sa_handler != SIG_IGN;
  // The fault is the program's own. Its handler may hand it back to us.
  if (!has_handler || std::exchange(passing_on, true)) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  displaced.sa_flags& SA_SIGINFO ? displaced.sa_sigaction(number, details, context)
                                 : displaced.sa_handler(number);
  passing_on = false;
}

// Called often, since a program may put in a handler of its own, as faulthandler does.
inline void watch_for_faults() {
  struct sigaction ours{}, before;
  ours.sa_sigaction = on_fault;
  ours.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  sigaction(SIGSEGV, &ours, &before);
  if (before.sa_sigaction != on_fault) displaced = before;
}

// Gives 0 after a fault.
template <class Read>
int guarded(Read read) {
  sigjmp_buf here;
  if (sigsetjmp(here, 0)) return retreat = nullptr, 0;
  retreat = &here;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const int found = read();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  retreat = nullptr;
  return found;
}

}  // namespace profiler
