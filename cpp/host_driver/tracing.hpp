// The tracing build marks each call with NVTX, since a profiler cannot see into this driver.
#pragma once

#include <nvtx3/nvToolsExt.h>

namespace host {

// The reader of traces takes the ranges of this domain for driver calls.
inline nvtxDomainHandle_t call_domain() {
  static const auto handle = nvtxDomainCreateA("cuda-overhead host driver");
  return handle;
}

inline void begin_range(const char* name) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  nvtxDomainRangePushEx(call_domain(), &event);
}

inline void end_range() { nvtxDomainRangePop(call_domain()); }

}  // namespace host
