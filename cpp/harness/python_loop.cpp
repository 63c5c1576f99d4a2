// Written against the C API: pybind11's dispatch would cost more per iteration than most calls.
#include "python_loop.hpp"

#include <new>

namespace {

struct PythonLoop {
  PyObject base;
  int64_t left;
  Loop loop;
};

PyObject* create(PyTypeObject* type, PyObject* args, PyObject*) {
  long long iterations, lead, batch;
  if (!PyArg_ParseTuple(args, "LLL", &iterations, &lead, &batch)) return nullptr;
  if (iterations < 1 || lead < 0 || batch < 1) {
    return PyErr_Format(PyExc_ValueError, "a loop needs iterations >= 1, lead >= 0 and batch >= 1");
  }
  PyObject* object = type->tp_alloc(type, 0);
  if (object) new (&reinterpret_cast<PythonLoop*>(object)->loop) Loop(iterations, lead, batch);
  return object;
}

PyObject* next(PyObject* object) {
  auto* self = reinterpret_cast<PythonLoop*>(object);
  if (self->left == 0 && (self->left = self->loop.next_batch()) == 0) return nullptr;
  --self->left;
  Py_RETURN_NONE;
}

template <auto Field>
PyObject* get(PyObject* object, void*) {
  return PyLong_FromLongLong(reinterpret_cast<PythonLoop*>(object)->loop.*Field);
}

PyGetSetDef fields[] = {
    {"elapsed_ns", get<&Loop::elapsed_ns>, nullptr, nullptr, nullptr},
    {"drain_ns", get<&Loop::drain_ns>, nullptr, nullptr, nullptr},
    {"batches", get<&Loop::batches>, nullptr, nullptr, nullptr},
    {"drain_status", get<&Loop::drain_status>, nullptr, nullptr, nullptr},
    {"finished", get<&Loop::finished>, nullptr, nullptr, nullptr},
    {},
};

PyType_Slot slots[] = {
    {Py_tp_new, reinterpret_cast<void*>(create)},
    {Py_tp_iter, reinterpret_cast<void*>(PyObject_SelfIter)},
    {Py_tp_iternext, reinterpret_cast<void*>(next)},
    {Py_tp_getset, fields},
    {},
};

PyType_Spec spec = {"cuda_overhead._native.Loop", sizeof(PythonLoop), 0, Py_TPFLAGS_DEFAULT, slots};

}  // namespace

PyObject* make_loop_type() { return PyType_FromSpec(&spec); }

Loop& unwrap_loop(PyObject* object) { return reinterpret_cast<PythonLoop*>(object)->loop; }
