// The tracing build marks each call with NVTX, since a profiler cannot see into this driver.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include "build.hpp"

namespace host {

class TracedCall {
 public:
  explicit TracedCall(const char* name) {
    nvtxEventAttributes_t event{};
    event.version = NVTX_VERSION;
    event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = name;
    nvtxDomainRangePushEx(domain(), &event);
  }

  ~TracedCall() { nvtxDomainRangePop(domain()); }

 private:
  // The reader of traces takes the ranges of this domain for driver calls.
  static nvtxDomainHandle_t domain() {
    static const auto handle = nvtxDomainCreateA("cuda-overhead host driver");
    return handle;
  }
};

}  // namespace host
