// The parts of Python's C API that the agent uses. It is loaded into programs that are no Python
// too, so it finds them when it starts.
#pragma once

#include <dlfcn.h>
#include <sys/types.h>

namespace profiler {

using Object = void*;

template <class Function>
Function* python_symbol(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

#define PYTHON_SYMBOL(name, ...) \
  decltype(python_symbol<__VA_ARGS__>("")) name = python_symbol<__VA_ARGS__>(#name)

struct Python {
  PYTHON_SYMBOL(PyGILState_GetThisThreadState, void*());
  PYTHON_SYMBOL(PyGILState_Ensure, int());
  PYTHON_SYMBOL(PyGILState_Release, void(int));
  PYTHON_SYMBOL(Py_AddPendingCall, int(int (*)(void*), void*));
  PYTHON_SYMBOL(Py_IncRef, void(Object));
  PYTHON_SYMBOL(Py_DecRef, void(Object));
  PYTHON_SYMBOL(PyCFunction_NewEx, Object(const void*, Object, Object));
  PYTHON_SYMBOL(PyObject_CallObject, Object(Object, Object));
  PYTHON_SYMBOL(PyObject_GenericGetDict, Object(Object, void*));
  PYTHON_SYMBOL(PyDict_GetItemString, Object(Object, const char*));
  PYTHON_SYMBOL(PyDict_Next, int(Object, ssize_t*, Object*, Object*));
  PYTHON_SYMBOL(PyCapsule_New, Object(void*, const char*, void (*)(Object)));
  PYTHON_SYMBOL(PyCapsule_GetPointer, void*(Object, const char*));
  PYTHON_SYMBOL(PyErr_SetNone, void(Object));
  PYTHON_SYMBOL(PyErr_Clear, void());
  PYTHON_SYMBOL(PyExc_SystemExit, Object);
  PYTHON_SYMBOL(_Py_NoneStruct, char);
};

}  // namespace profiler
