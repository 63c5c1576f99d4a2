// What every function of the host runtime does around its body. The statuses that the driver and
// the runtime share have the same numbers, so here a status is an int.
#pragma once

#include <cuda.h>

#include "site.hpp"

// While a thread is between these two, the driver counts and records none of its calls.
extern "C" void hostDriverEnterRuntime(const host::Site* site, bool needs_context);
extern "C" void hostDriverLeaveRuntime(const host::Site* site, int status);
extern "C" void hostDriverReport(const char* kind, const char* subject, const char* detail);

// Passes on a failure.
#define TRY(call) \
  if (const int status_ = (call)) return status_

namespace runtime {

using host::Site;

inline PER_THREAD int last_error = 0;

inline int refuse(const Site& site, const char* what = "") {
  hostDriverReport("unsupported", site.name, what);
  return CUDA_ERROR_NOT_SUPPORTED;
}

template <class Body>
int serve(const Site& site, bool needs_context, Body body, bool is_error = true) {
  hostDriverEnterRuntime(&site, needs_context);
  const int status = body();
  if (status && is_error) last_error = status;
  hostDriverLeaveRuntime(&site, is_error ? status : 0);
  return status;
}

}  // namespace runtime
