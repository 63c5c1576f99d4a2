// The two functions that agent/probes.py compiles into a step, and into a framework's compiler.
#include "agent.hpp"

namespace profiler {
namespace {

constexpr size_t kMostOpenSteps = 1 << 20;

// Made when the first probe is, and so before any fork.
const Python* python;

// The probe's name is a constant of the calling code. Its hash tells it from a later string there.
int probe_name(Thread& thread, Object name) {
  const auto address = reinterpret_cast<uint64_t>(name);
  uint64_t python_hash;
  thread.memory.read(address + thread.owner.record.layout.header + 8, &python_hash, 8);
  const uint64_t hash = mix(address, python_hash);
  if (const int known = thread.owner.tables.find(hash)) return known;
  const int text = thread.owner.tables.text(thread.reader.string(address));
  return thread.owner.tables.intern(hash, [&] { return text; });
}

void compiling(Thread& thread, int name, bool begins) {
  if (!begins && thread.compile_depth == 0) return;
  if (begins ? thread.compile_depth++ > 0 : --thread.compile_depth > 0) return;
  Tables& tables = thread.owner.tables;
  thread.mark(begins ? tables.node(thread.stack(), Kind::enter, name)
                     : tables.node(0, Kind::leave, name));
}

// A step that raises never leaves. So whether one is open is told by its frame, and not by a count.
bool is_inside_step(Thread& thread, uint64_t frame) {
  if (thread.open_steps.empty()) return false;
  while ((frame = thread.reader.caller_of(frame))) {
    const auto found = thread.open_steps.find(frame);
    if (found != thread.open_steps.end() && found->second.code == thread.reader.code_of(frame))
      return true;
  }
  return false;
}

void enter_step(Thread& thread, int name) {
  const uint64_t frame = thread.top_frame();
  if (!frame) return;
  if (thread.open_steps.size() == kMostOpenSteps) thread.open_steps.clear();  // they have raised
  const bool is_outermost = !is_inside_step(thread, frame);
  thread.open_steps[frame] = {thread.reader.code_of(frame), is_outermost};
  if (!is_outermost) return;
  thread.reader.collect(frame);
  Tables& tables = thread.owner.tables;
  const int stack = thread.reader.node(root_of(tables, thread.id, &thread.slot), &thread.slot);
  thread.mark(tables.node(stack, Kind::enter, name), frame);
}

void leave_step(Thread& thread, int name, uint64_t frame) {
  const auto found = thread.open_steps.find(frame);
  if (found == thread.open_steps.end()) return;
  if (found->second.is_outermost)
    thread.mark(thread.owner.tables.node(0, Kind::leave, name), frame);
  thread.open_steps.erase(found);
}

// A `return` inside `with` or `try` has work after it. So the function keeps this object in a
// variable, and the step ends when its frame lets go of that.
Object leave_with_frame(uint64_t frame) {
  return python->PyCapsule_New(reinterpret_cast<void*>(frame), nullptr, [](Object capsule) {
    Thread* thread = Thread::current();
    if (!thread) return;
    const auto left = reinterpret_cast<uint64_t>(python->PyCapsule_GetPointer(capsule, nullptr));
    static constexpr char kName[] = {kStep, '*', 0};
    leave_step(*thread, thread->lasting_text(kName), left);
  });
}

Object enter(Object, Object* arguments, ssize_t) {
  if (Thread* thread = Thread::current()) {
    const InState busy(*thread, State::in_probe);
    Record& record = thread->owner.record;
    const int name = probe_name(*thread, arguments[0]);
    const char probe = record.text[name];
    if (probe == kLateLeave && thread->top_frame()) return leave_with_frame(thread->top_frame());
    if (probe == kCompile) compiling(*thread, name, true);
    if (probe == kBackward && !thread->slot.is_helper) record.backward_node = thread->stack();
    if (probe == kStep && !thread->compile_depth) enter_step(*thread, name);
    if (probe == kLine && !thread->compile_depth) {
      thread->mark(thread->owner.tables.node(thread->stack(), Kind::enter, name));
    }
    if (std::exchange(thread->must_stop, false)) {
      python->PyErr_SetNone(stop_exception);
      return nullptr;
    }
  }
  python->Py_IncRef(python->_Py_NoneStruct);
  return python->_Py_NoneStruct;
}

// Returns its second argument, which is what the function returns.
Object leave(Object, Object* arguments, ssize_t) {
  if (Thread* thread = Thread::current()) {
    const InState busy(*thread, State::in_probe);
    Record& record = thread->owner.record;
    const int name = probe_name(*thread, arguments[0]);
    const char probe = record.text[name];
    if (probe == kCompile) compiling(*thread, name, false);
    if (probe == kBackward && !thread->slot.is_helper) record.backward_node = 0;
    if (probe == kStep) leave_step(*thread, name, thread->top_frame());
  }
  python->Py_IncRef(arguments[1]);
  return arguments[1];
}

}  // namespace

void on_compiler(const char* name, bool begins) {
  if (Thread* thread = Thread::current()) compiling(*thread, thread->lasting_text(name), begins);
}

}  // namespace profiler

// A Python function, which costs far less than one of ctypes.
EXPORT void* profilerProbe(int leaves) {
  using namespace profiler;
  constexpr int kFastCall = 0x80;
  static const struct {
    const char* name;
    Object (*function)(Object, Object*, ssize_t);
    int flags;
    const char* text;
  } definitions[] = {{"__cuda_overhead_enter__", enter, kFastCall, nullptr},
                     {"__cuda_overhead_leave__", leave, kFastCall, nullptr}};
  if (!python) python = new Python;
  return python->PyCFunction_NewEx(&definitions[leaves], nullptr, nullptr);
}
