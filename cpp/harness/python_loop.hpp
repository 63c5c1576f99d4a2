// Loop as a Python iterator.
#pragma once

#include <Python.h>

#include "loop.hpp"

// Returns a new reference, or null with an exception set.
PyObject* make_loop_type();

// Returns the Loop inside an instance of that type.
Loop& unwrap_loop(PyObject* object);
