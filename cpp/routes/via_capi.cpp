// The least that a binding can do: convert ints, make the call, and return its status.
#include <Python.h>
#include <cuda.h>

namespace {

using Arguments = PyObject* const*;

bool read_ints(Arguments objects, Py_ssize_t count, unsigned long* values) {
  for (Py_ssize_t i = 0; i < count; ++i) {
    values[i] = PyLong_AsUnsignedLong(objects[i]);
    if (values[i] == ULONG_MAX && PyErr_Occurred()) return false;
  }
  return true;
}

bool has_count(Py_ssize_t count, Py_ssize_t wanted) {
  if (count != wanted) PyErr_Format(PyExc_TypeError, "expected %zd arguments", wanted);
  return count == wanted;
}

PyObject* ctx_get_current(PyObject*, Arguments, Py_ssize_t count) {
  if (!has_count(count, 0)) return nullptr;
  CUcontext context{};
  PyObject* status = PyLong_FromLong(cuCtxGetCurrent(&context));
  PyObject* handle = PyLong_FromVoidPtr(context);
  PyObject* pair = status && handle ? PyTuple_Pack(2, status, handle) : nullptr;
  Py_XDECREF(status);
  Py_XDECREF(handle);
  return pair;
}

PyObject* event_record(PyObject*, Arguments arguments, Py_ssize_t count) {
  unsigned long v[2];
  if (!has_count(count, 2) || !read_ints(arguments, 2, v)) return nullptr;
  return PyLong_FromLong(cuEventRecord(CUevent(v[0]), CUstream(v[1])));
}

PyObject* stream_synchronize(PyObject*, Arguments arguments, Py_ssize_t count) {
  unsigned long stream;
  if (!has_count(count, 1) || !read_ints(arguments, 1, &stream)) return nullptr;
  return PyLong_FromLong(cuStreamSynchronize(CUstream(stream)));
}

PyObject* memcpy_dtod_async(PyObject*, Arguments arguments, Py_ssize_t count) {
  unsigned long v[4];
  if (!has_count(count, 4) || !read_ints(arguments, 4, v)) return nullptr;
  return PyLong_FromLong(cuMemcpyDtoDAsync(v[0], v[1], v[2], CUstream(v[3])));
}

PyObject* launch_kernel(PyObject*, Arguments arguments, Py_ssize_t count) {
  unsigned long v[9], values[512];
  void* parameters[512];
  if (!has_count(count, 10) || !read_ints(arguments, 9, v)) return nullptr;
  PyObject* tuple = arguments[9];
  if (!PyTuple_Check(tuple) || PyTuple_GET_SIZE(tuple) > 512) {
    return PyErr_Format(PyExc_TypeError, "the parameters must be a tuple of at most 512 ints");
  }
  const Py_ssize_t size = PyTuple_GET_SIZE(tuple);
  if (!read_ints(PySequence_Fast_ITEMS(tuple), size, values)) return nullptr;
  for (Py_ssize_t i = 0; i < size; ++i) parameters[i] = &values[i];
  return PyLong_FromLong(cuLaunchKernel(CUfunction(v[0]), v[1], v[2], v[3], v[4], v[5], v[6], v[7],
                                        CUstream(v[8]), size ? parameters : nullptr, nullptr));
}

#define METHOD(name) \
  {#name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(name)), METH_FASTCALL, nullptr}

PyMethodDef methods[] = {METHOD(ctx_get_current),    METHOD(event_record),
                         METHOD(stream_synchronize), METHOD(memcpy_dtod_async),
                         METHOD(launch_kernel),      {}};

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_via_capi", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__via_capi() { return PyModuleDef_Init(&definition); }
