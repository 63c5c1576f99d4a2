// Loaded into a profiled program: it times the steps, samples the lines, and counts driver calls.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <mutex>

#include "frames.hpp"
#include "guard.hpp"

extern "C" {
void* PyBool_FromLong(long value);
void* PyCFunction_NewEx(const void* definition, void* self, void* module);
void hostDriverObserve(const host::Observer* observer);
}

namespace profiler {
namespace {

// Short programs need samples close together. Long ones are better left in peace.
constexpr int64_t kCloseNs = 250'000, kUsualNs = 1'000'000, kCloseSamples = 2000;
constexpr int64_t kReferenceEveryNs = 10'000'000;

constexpr int kCallsToFollow = 20;

// The sampled thread: the one that runs the steps, or with no step, the one that makes the calls.
std::atomic<const void*> followed{nullptr};
std::atomic<int> followed_epoch{0}, calls_elsewhere{0};
std::atomic<bool> sampling{false};
timer_t timer;
int64_t warmup_steps, steps_begun, close_samples, sampled_at_ns, due_ns, reference_at_ns;
int64_t delivery_ns;  // what a sample takes outside its handler
int64_t handover_ns;  // what a held call takes beyond the time that the guard reports
bool has_step;

PER_THREAD struct {
  int epoch, depth;
  int64_t step_began_ns, moving_began_ns;
  volatile bool counting, moving;
} own;

int64_t now_ns() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// The clock stands still while the guard on files holds the sampled thread.
int64_t program_ns() { return now_ns() - record->held_ns - record->held_calls * handover_ns; }

void signal_after(int64_t ns) {
  const itimerspec once{{}, {0, ns}};
  timer_settime(timer, 0, &once, nullptr);
}

// The intervals are uneven, so that they keep time with no loop.
void sample_after(int64_t mean_ns) {
  const int64_t ns = mean_ns / 2 + mix(sampled_at_ns, 1) % mean_ns;
  due_ns = program_ns() + ns;
  signal_after(ns);
}

// The timer ran on while the thread was held. A sample now would favour the line that was held.
void put_off_sample(int64_t began) {
  signal_after(std::min(due_ns - began, 2 * kUsualNs) + delivery_ns);
  const int64_t spent = program_ns() - began + delivery_ns;
  sampled_at_ns += spent, due_ns += spent;
  record->epochs[own.epoch].sampling_ns += spent;
}

int megabyte_of_code(const void* context) {
  const auto& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  return machine.gregs[REG_RIP] >> 20;
#else
  return machine.pc >> 20;
#endif
}

void on_sample(int, siginfo_t*, void* context) {
  if (!sampling) return;
  const int kept_errno = errno;
  const int64_t began = program_ns();
  if (began < due_ns) {
    put_off_sample(began);
    errno = kept_errno;
    return;
  }
  const int64_t weight = std::max<int64_t>(0, began - sampled_at_ns - delivery_ns);
  Epoch& epoch = record->epochs[own.epoch];
  bool is_loop = has_step ? steps_begun > warmup_steps : own.counting || own.moving;
  if (own.counting) {
    epoch.counting_ns += weight;
  } else if (!own.moving) {
    watch_for_faults();
    const int place = guarded([] { return current_place(followed); });
    add_to(cell_of(own.epoch, place, nullptr, own.epoch ? 0 : megabyte_of_code(context)), weight);
    record->recent[record->samples++ % std::size(record->recent)] = place;
    is_loop = is_loop || (!has_step && place && record->places[place].kind <= kLibrary);
  }
  sample_after(is_loop && close_samples++ < kCloseSamples ? kCloseNs : kUsualNs);
  record->latest_ns = sampled_at_ns = program_ns();
  if (!own.moving) epoch.sampling_ns += sampled_at_ns - began + delivery_ns;
  errno = kept_errno;
}

// A signal that few programs use.
int signal_number() { return SIGRTMAX - 3; }

void follow(const void* thread, pid_t id) {
  static std::mutex lock;
  const std::lock_guard<std::mutex> guard(lock);
  if (followed.exchange(thread)) timer_delete(timer);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID, event.sigev_signo = signal_number();
  record->sampled_thread = event._sigev_un._tid = id;
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  sample_after(kCloseNs);
}

// When this thread ends, the main one is followed again.
void follow_this_thread() {
  const void* thread = PyGILState_GetThisThreadState();
  static const void* const main_thread = thread;
  static const pthread_key_t key = [] {
    pthread_key_t made;
    pthread_key_create(&made, [](void* ended) {
      if (sampling && followed == ended) follow(main_thread, getpid());
    });
    return made;
  }();
  if (thread != main_thread) pthread_setspecific(key, thread);
  follow(thread, syscall(SYS_gettid));
}

// Watches the clock while samples arrive. In a virtual machine each takes tens of microseconds.
void measure_delivery() {
  int64_t gaps[21];
  const auto& handled_ns = record->epochs[0].sampling_ns.total;
  for (int64_t& gap : gaps) {
    sample_after(kCloseNs);
    const int64_t handled_before = handled_ns, give_up = now_ns() + 20 * kCloseNs;
    int64_t before = now_ns(), latest = before;
    while (handled_ns == handled_before && latest < give_up)
      before = std::exchange(latest, now_ns());
    gap = now_ns() - before - (handled_ns - handled_before);
  }
  std::nth_element(gaps, gaps + 10, std::end(gaps));
  delivery_ns = gaps[10];
}

// Times a call that changes nothing, as it passes to the guard and back.
void measure_handover() {
  int64_t gaps[21];
  for (int64_t& gap : gaps) {
    const int64_t before = program_ns();
    rmdir("/proc/self");
    gap = program_ns() - before;
  }
  std::nth_element(gaps, gaps + 10, std::end(gaps));
  handover_ns = gaps[10];
}

// Any thread's call belongs to the step in progress. A thread with no line of the user's, such as
// PyTorch's for the backward pass, works for the sampled thread's line.
void on_call(const host::Site& site) {
  own.counting = true;
  int epoch = own.epoch, place = 0;
  if (sampling) {
    const void* thread = PyGILState_GetThisThreadState();
    place = guarded([&] { return current_place(thread); });
    if (thread == followed) {
      calls_elsewhere.store(0, std::memory_order_relaxed);
    } else {
      if (!own.depth) epoch = followed_epoch;
      if (place && !has_step && ++calls_elsewhere == kCallsToFollow) follow_this_thread();
      if (!place) place = guarded([] { return current_place(followed); });
    }
  }
  add_to(cell_of(epoch, place, site.name, 0), 0);
  own.counting = false;
}

void on_moving(bool begins) {
  if (begins) own.moving_began_ns = now_ns();
  const int epoch = own.depth ? own.epoch : followed_epoch.load();
  if (!begins) record->epochs[epoch].moving_ns += now_ns() - own.moving_began_ns;
  own.moving = begins;
}

// These are called with the GIL. A step inside a step is part of it.
void* begin_step(void*, void*) {
  if (own.depth++ == 0) {
    const void* thread = PyGILState_GetThisThreadState();
    if (sampling && thread != followed && !followed_epoch) follow_this_thread();
    const int64_t later = ++steps_begun - warmup_steps;
    own.epoch = later > 0 ? 65 - __builtin_clzll(later) : 1;
    if (thread == followed) followed_epoch.store(own.epoch, std::memory_order_relaxed);
    own.step_began_ns = program_ns();
  }
  return PyBool_FromLong(0);
}

Epoch& leave_step(bool has_finished) {
  Epoch& epoch = record->epochs[std::exchange(own.epoch, 0)];
  if (PyGILState_GetThisThreadState() == followed)
    followed_epoch.store(0, std::memory_order_relaxed);
  settle_step(epoch, has_finished);
  return epoch;
}

// A step that raises is no step: its calls and its time lie outside the steps.
void* abandon_step(void*, void*) {
  if (--own.depth == 0) {
    leave_step(false);
    --steps_begun;
  }
  return PyBool_FromLong(0);
}

// Returns whether it is time to measure the reference.
void* end_step(void*, void*) {
  const int64_t ended = program_ns(), length = ended - own.step_began_ns;
  if (--own.depth > 0) return PyBool_FromLong(0);
  Epoch& epoch = leave_step(true);
  ++epoch.steps, epoch.total_ns += length, epoch.squares += static_cast<double>(length) * length;
  const bool due = sampling && ended >= reference_at_ns;
  if (due) reference_at_ns = ended + kReferenceEveryNs;
  return PyBool_FromLong(due);
}

// A child of fork writes to a record of its own, which nobody reads.
void leave_record() {
  sampling = false;
  hostDriverObserve(nullptr);
  mmap(record, sizeof *record, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
       0);
}

}  // namespace
}  // namespace profiler

using namespace profiler;

EXPORT int profilerOpen(const char* path, const Layout* found, const char* given_rules) {
  const int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return errno;
  if (lseek(file, 0, SEEK_END) != sizeof *record) return EINVAL;
  void* shared = mmap(nullptr, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (shared == MAP_FAILED) return errno;
  close(file);
  record = static_cast<Record*>(shared), layout = *found, rules = given_rules;
  pthread_atfork(nullptr, nullptr, leave_record);
  watch_for_faults();
  return 0;
}

// For the check that the layout is right.
EXPORT int profilerLine() {
  return record->places[guarded([] { return current_place(PyGILState_GetThisThreadState()); })]
      .line;
}

// A Python function that costs far less than one of ctypes.
EXPORT void* profilerStepFunction(int which) {
  constexpr int kNoArguments = 4;
  static const struct {
    const char* name;
    void* (*function)(void*, void*);
    int flags;
    const char* text;
  } definitions[] = {{"begin_step", begin_step, kNoArguments, nullptr},
                     {"end_step", end_step, kNoArguments, nullptr},
                     {"abandon_step", abandon_step, kNoArguments, nullptr}};
  return PyCFunction_NewEx(&definitions[which], nullptr, nullptr);
}

// The steps so far were empty. Their mean is what the timing of a step adds to it.
EXPORT void profilerTakeEmptySteps() {
  Epoch& last = record->epochs[65 - __builtin_clzll(steps_begun)];
  const int64_t mean = last.total_ns / last.steps;
  record->wrapper_ns = record->wrapper_ns ? std::min(record->wrapper_ns, mean) : mean;
  std::memset(static_cast<void*>(record->epochs), 0, sizeof record->epochs);
  steps_begun = 0;
}

EXPORT void profilerStart(int step, long warmup) {
  static const host::Observer observer{on_call, on_moving};
  struct sigaction action{};
  action.sa_sigaction = on_sample, action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signal_number(), &action, nullptr);
  record->sampled_thread = syscall(SYS_gettid);
  measure_handover();
  has_step = step, warmup_steps = warmup, sampling = true;
  hostDriverObserve(&observer);
  sampled_at_ns = program_ns();
  follow_this_thread();
  measure_delivery();
  record->started_ns = record->latest_ns = program_ns();
}

EXPORT void profilerReference(long ns) {
  Epoch& epoch =
      record->epochs[steps_begun > warmup_steps ? 65 - __builtin_clzll(steps_begun - warmup_steps)
                                                : 1];
  ++epoch.references, epoch.reference_ns += ns;
}

// Calls are still counted while the interpreter ends, but its frames are no longer read.
EXPORT void profilerStop() {
  if (!sampling.exchange(false)) return;
  timer_delete(timer);
  record->latest_ns = program_ns();
}
