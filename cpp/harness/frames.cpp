#include "frames.hpp"

#include <array>
#include <cstdint>
#include <utility>

#if PY_VERSION_HEX >= 0x030b0000
using Frame = _PyInterpreterFrame;
#else
using Frame = PyFrameObject;
#endif

// It is exported so that a stripped build keeps its name.
template <size_t Number>
__attribute__((noinline, visibility("default"))) PyObject* python_frame(PyThreadState* thread,
                                                                        Frame* frame, int throws) {
  PyObject* result = _PyEval_EvalFrameDefault(thread, frame, throws);
  asm volatile(""
               :
               : "r"(Number),
                 "r"(result));  // neither a tail call, nor one of several equal functions
  return result;
}

namespace {

template <size_t... Numbers>
constexpr auto all_frames(std::index_sequence<Numbers...>) {
  return std::array{&python_frame<Numbers>...};
}

constexpr auto kFrames = all_frames(std::make_index_sequence<200>());
constexpr size_t kCodeOffset = PY_VERSION_HEX >= 0x030c0000 ? 0 : 32;  // in a frame
PyObject* named = nullptr;

PyObject* evaluate(PyThreadState* thread, Frame* frame, int throws) {
  const auto code =
      *reinterpret_cast<uintptr_t*>(reinterpret_cast<char*>(frame) + kCodeOffset) & ~uintptr_t{7};
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(named) && i < Py_ssize_t{kFrames.size()}; ++i) {
    if (reinterpret_cast<uintptr_t>(PyList_GET_ITEM(named, i)) == code)
      return kFrames[i](thread, frame, throws);
  }
  return _PyEval_EvalFrameDefault(thread, frame, throws);
}

}  // namespace

void name_python_frames(PyObject* codes) {
  named = codes;
  _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Get(),
                                       codes == Py_None ? _PyEval_EvalFrameDefault : evaluate);
}

// Valgrind takes these rotations, which change nothing, for a request.
void start_instrumentation() {
  volatile uint64_t request[6] = {('C' << 24 | 'T' << 16) + 4};
#if defined(__x86_64__)
  uint64_t answer = 0;
  asm volatile(
      "rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
      : "+d"(answer)
      : "a"(request)
      : "cc", "memory");
#else
  asm volatile(
      "mov x4, %0; ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61; orr "
      "x10, x10, x10"
      :
      : "r"(request)
      : "cc", "memory", "x3", "x4");
#endif
}
