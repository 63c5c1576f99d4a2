// What `explain` needs under callgrind: turning it on, and a C function for each Python function.
#pragma once

#include <Python.h>

void start_instrumentation();

// From here on, the n-th code object of the list runs inside python_frame<n>. None ends that.
void name_python_frames(PyObject* codes);
