// NVTX ranges behind plain C functions, which any Python can call through ctypes.
#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <string>

#define EXPORT extern "C" __attribute__((visibility("default")))

// A range of this category is a batch, and its payload is the number of items in it.
constexpr uint32_t kBatchCategory = 0xC0DA;

static std::string loop_name;

EXPORT void marks_push(const char* name, int64_t batch_size) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  if (batch_size > 0) {
    event.category = kBatchCategory;
    event.payloadType = NVTX_PAYLOAD_TYPE_INT64;
    event.payload.llValue = batch_size;
  }
  nvtxRangePushEx(&event);
}

EXPORT void marks_pop() { nvtxRangePop(); }

EXPORT void marks_name_loop(const char* name) { loop_name = name; }

// The harness calls this with the size of each batch that it starts, and with 0 at its end.
EXPORT void marks_loop_batch(int64_t size) {
  size ? marks_push(loop_name.c_str(), size) : marks_pop();
}
