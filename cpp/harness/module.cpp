// The compiled half of the harness. Import it only after the driver and NVRTC are loaded.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <map>

#include "delays.hpp"
#include "frames.hpp"
#include "python_loop.hpp"
#include "twin.hpp"

namespace py = pybind11;

namespace {

struct Registered {
  Twin twin;
  std::pair<std::string, int> place;  // the file's name, and the line
};

std::map<std::string, Registered>& twins() {
  static std::map<std::string, Registered> registry;
  return registry;
}

py::handle loop_type;

class PythonBench final : public Bench {
 public:
  PythonBench(py::object bench, py::dict constants)
      : bench_(std::move(bench)), constants_(std::move(constants)) {}

  Loop& loop() override {
    loop_ = bench_.attr("loop")();
    if (!py::isinstance(loop_, loop_type)) throw py::type_error("loop() must return a Loop");
    return unwrap_loop(loop_.ptr());
  }

  std::vector<std::string> compile_options() override {
    return bench_.attr("compile_options")().cast<std::vector<std::string>>();
  }

  std::string constant(const char* name) override { return constants_[name].cast<std::string>(); }

  std::vector<std::string> constants(const char* name) override {
    return constants_[name].cast<std::vector<std::string>>();
  }

  std::vector<unsigned long long> once(const char* name) override {
    return numbers(bench_.attr("once")(constants_[name]));
  }

 private:
  std::vector<unsigned long long> fixture(const char* name, const Arguments& arguments) override {
    return numbers(bench_.attr(name)(*py::cast(arguments)));
  }

  static std::vector<unsigned long long> numbers(const py::object& result) {
    if (!py::isinstance<py::tuple>(result)) return {number(result)};
    std::vector<unsigned long long> found;
    for (auto item : result) found.push_back(number(py::reinterpret_borrow<py::object>(item)));
    return found;
  }

  // The Python Bench keeps each fixture alive, so a buffer's address stays valid.
  static unsigned long long number(const py::object& value) {
    if (py::isinstance<py::buffer>(value)) {
      return reinterpret_cast<uintptr_t>(py::buffer(value).request().ptr);
    }
    return py::int_(value).cast<unsigned long long>();
  }

  py::object bench_;
  py::dict constants_;
  py::object loop_;
};

template <void (*Delay)(int64_t)>
PyObject* call_delay(PyObject*, PyObject* setting) {
  const long long value = PyLong_AsLongLong(setting);
  if (value == -1 && PyErr_Occurred()) return nullptr;
  Delay(value);
  Py_RETURN_NONE;
}

PyMethodDef delays[] = {
    {"spin_delay", call_delay<spin_delay>, METH_O, nullptr},
    {"work_delay", call_delay<work_delay>, METH_O, nullptr},
    {},
};

}  // namespace

// Callgrind is told to write out its count whenever this is called.
extern "C" __attribute__((noinline, visibility("default"))) void cuda_overhead_mark() {
  asm volatile("");
}

bool register_twin(const char* id, Twin twin, const char* file, int line) {
  const std::string path = file;
  return twins().emplace(id, Registered{twin, {path.substr(path.rfind('/') + 1), line}}).second;
}

PYBIND11_MODULE(_native, module) {
  loop_type = make_loop_type();
  if (!loop_type) throw py::error_already_set();
  module.attr("Loop") = loop_type;
  module.def("run_twin", [](const std::string& id, py::object bench, py::dict constants) {
    PythonBench fixtures(std::move(bench), std::move(constants));
    return twins().at(id).twin(fixtures);
  });
  module.def("twins", [] {
    py::dict places;
    for (const auto& [id, entry] : twins()) places[id.c_str()] = entry.place;
    return places;
  });
  if (PyModule_AddFunctions(module.ptr(), delays) != 0) throw py::error_already_set();
  // A plain loop with no part of the harness in it, for timing a delay from outside.
  module.def("repeat_delay", [](const std::string& kind, int64_t setting, int64_t count) {
    const auto delay = kind == "spin" ? spin_delay : work_delay;
    for (int64_t i = 0; i < count; ++i) delay(setting);
  });
  module.def("mark_batches", [](uintptr_t function) {
    Loop::mark_batch = reinterpret_cast<void (*)(int64_t)>(function);
  });
  module.def("mark", [] { cuda_overhead_mark(); });
  module.def("start_instrumentation", start_instrumentation);
  module.def("name_python_frames", [](py::handle codes) { name_python_frames(codes.ptr()); });
  module.attr("compiler") = BUILD_COMPILER;
  module.attr("flags") = BUILD_FLAGS;
#ifdef __OPTIMIZE__
  module.attr("optimized") = true;
#else
  module.attr("optimized") = false;
#endif
}
