// What a C++ twin is written with: the TWIN macro, and the fixtures of the Python case.
#pragma once

#include <cuda.h>

#include <string>
#include <variant>
#include <vector>

#include "loop.hpp"

// Asks the case's Python Bench for each fixture, so that both sides get the same handles. The
// Python half is behind virtual functions, which spares each twin's file compiling pybind11.
class Bench {
 public:
  using Arguments = std::vector<std::variant<size_t, std::string>>;

  virtual Loop& loop() = 0;
  virtual std::vector<std::string> compile_options() = 0;
  // Module-level constants of the Python case's file.
  virtual std::string constant(const char* name) = 0;
  virtual std::vector<std::string> constants(const char* name) = 0;
  // The handles and addresses that `bench.once(name)` gives in that file.
  virtual std::vector<unsigned long long> once(const char* name) = 0;

  CUdevice device() { return get<CUdevice>("device"); }
  int device_ordinal() { return get<int>("device_ordinal"); }
  CUcontext context() { return get<CUcontext>("context"); }
  CUstream stream() { return get<CUstream>("stream"); }
  CUevent event() { return get<CUevent>("event"); }
  CUdeviceptr memory(size_t size) { return get<CUdeviceptr>("memory", {size}); }
  void* host_array(size_t size) { return get<void*>("host_array", {size}); }
  void* pinned_memory(size_t size) { return get<void*>("pinned_memory", {size}); }
  const void* cubin(const std::string& source) { return get<void*>("cubin", {source}); }
  CUmodule module(const std::string& source) { return get<CUmodule>("module", {source}); }

  CUfunction kernel(const std::string& source, const std::string& name) {
    return get<CUfunction>("kernel", {source, name});
  }

  std::vector<CUdeviceptr> allocations(size_t count, size_t size) {
    return fixture("allocations", {count, size});
  }

  template <class Handle>
  Handle once(const char* name, size_t index = 0) {
    return (Handle)once(name).at(index);
  }

 protected:
  ~Bench() = default;

  // The value of each handle, or the address of each buffer, that a fixture returns.
  virtual std::vector<unsigned long long> fixture(const char* name, const Arguments&) = 0;

 private:
  template <class T>
  T get(const char* name, const Arguments& arguments = {}) {
    return (T)fixture(name, arguments).at(0);
  }
};

// The last status of each call in the loop, in order.
using Status = std::vector<int>;
using Twin = Status (*)(Bench&);

bool register_twin(const char* id, Twin twin, const char* file, int line);

// Defines the twin of the case `area.name`. The compiler cannot remove a call into libcuda.so.1,
// because it cannot see what the call does.
#define TWIN(area, name)                                                                          \
  static Status name(Bench&);                                                                     \
  static const bool name##_registered = register_twin(#area "." #name, name, __FILE__, __LINE__); \
  static Status name(Bench& bench)
