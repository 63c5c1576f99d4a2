#include "streams.hpp"

#include <chrono>

namespace host {
namespace {

auto& default_streams = lasting<std::map<std::pair<uint64_t, uint64_t>, uint64_t>>();
PER_THREAD uint64_t thread_number = 0;
uint64_t threads_seen = 0;

}  // namespace

Stream& stream_of(CUstream handle) {
  if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD)
    return get<Stream>(handle);
  const bool is_legacy = handle ? handle == CU_STREAM_LEGACY : !call.per_thread;
  if (!thread_number) thread_number = ++threads_seen;
  Context& context = current();
  uint64_t& own = default_streams[{context.handle, is_legacy ? 0 : thread_number}];
  if (Stream* found = find<Stream>(own)) return *found;
  auto& made = make<Stream>(&context, context.handle);
  made.is_legacy = is_legacy;
  own = made.handle;
  return made;
}

void invalidate(Capture& capture, CUresult status, const char* rule) {
  capture.invalidated = true;
  fail(status, rule);
}

Stream& usable_stream(CUstream handle) {
  Stream& stream = stream_of(handle);
  REQUIRE(!stream.capture || !stream.capture->invalidated, STREAM_CAPTURE_INVALIDATED);
  for (size_t i = 0; stream.is_legacy && i < captures.size(); ++i) {
    for (const uint64_t member : captures[i]->streams) {
      const Stream* other = find<Stream>(member);
      if (other && other->context == stream.context && !(other->flags & CU_STREAM_NON_BLOCKING)) {
        invalidate(*captures[i], CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                   "the legacy stream is not used while a blocking stream is captured");
      }
    }
  }
  return stream;
}

Node& capture_work(Stream& stream, const Work& work) {
  auto& graph = get<Graph>(stream.capture->graph);
  auto& [nodes, data] = stream.frontier;
  Node& node = add_node(graph, work, edges_in(graph, nodes.data(), data.data(), nodes.size()));
  stream.frontier = {{node.as<CUgraphNode>()}, {CUgraphEdgeData{}}};
  return node;
}

void submit(CUstream handle, const Work& work) {
  Stream& stream = usable_stream(handle);
  work.check();
  if (stream.capture) {
    capture_work(stream, work);
  } else {
    work.run();
  }
}

void require_not_capturing(CUstream handle) {
  if (const auto capture = usable_stream(handle).capture) {
    invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the stream is not being captured");
  }
}

void require_safe_beside_captures() {
  if (capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& capture : captures) {
    const bool forbids =
        pthread_equal(capture->thread, pthread_self())
            ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
            : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture->mode == capture_mode;
    if (forbids)
      invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                 "no capture's mode forbids the call");
  }
}

void end_capture(Capture& capture) {
  const auto place = std::find_if(captures.begin(), captures.end(),
                                  [&](const auto& other) { return other.get() == &capture; });
  const auto alive = *place;
  captures.erase(place);
  capture.ended = true;
  for (const uint64_t member : capture.streams) {
    if (Stream* stream = find<Stream>(member)) {
      stream->capture = nullptr;
      stream->frontier = {};
    }
  }
  if (capture.invalidated && capture.owns_graph) destroy(capture.graph);
}

void Stream::end() {
  if (!capture || capture->origin != handle) return;
  capture->invalidated = true;
  end_capture(*capture);
}

// Such an event stands for nodes of a graph, which no work can wait for.
void Event::require_no_ended_capture() const {
  if (capture && capture->ended)
    fail(CUDA_ERROR_CAPTURED_EVENT, "the event was not last recorded in a capture that has ended");
}

// The time is the host's, as on a GPU whose kernels take none.
void Event::record() {
  recorded = true;
  capture = nullptr;
  if (!(flags & CU_EVENT_DISABLE_TIMING)) {
    time_ns = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }
}

}  // namespace host
