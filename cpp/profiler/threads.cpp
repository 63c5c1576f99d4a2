// Notes where each thread was started, so that one with no line of the user's has that line.
#include <pthread.h>

#include <new>

#include "agent.hpp"

namespace {

struct Start {
  void* (*function)(void*);
  void* argument;
  int node;
};

void* start_thread(void* given) {
  const Start start = *static_cast<Start*>(given);
  delete static_cast<Start*>(given);
  profiler::started_at = start.node;
  return start.function(start.argument);
}

}  // namespace

EXPORT int pthread_create(pthread_t* made, const pthread_attr_t* attributes,
                          void* (*function)(void*), void* argument) noexcept {
  using namespace profiler;
  static const auto usual =
      reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  Thread* thread = Thread::current();
  if (!thread) return usual(made, attributes, function, argument);
  const int node = thread->id == thread->owner.record.process ? thread->stack() : started_at;
  auto* start = new Start{function, argument, node};
  const int error = usual(made, attributes, start_thread, start);
  if (error) delete start;
  return error;
}
