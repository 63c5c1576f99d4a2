// Stream capture.
#include <set>

#include "bodies.inc"

namespace host::api {

static void begin_capture(CUstream handle, CUstreamCaptureMode mode, Graph* given) {
  static cuuint64_t last_id = 0;
  Stream& stream = stream_of(handle);
  REQUIRE(!stream.is_legacy, STREAM_CAPTURE_UNSUPPORTED);
  VALID(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
  REQUIRE(!stream.capture, ILLEGAL_STATE);
  const uint64_t graph = (given ? *given : make<Graph>()).handle;
  stream.capture.reset(new Capture{graph, stream.handle, ++last_id, mode, pthread_self(), !given});
  stream.capture->streams = {stream.handle};
  captures.push_back(stream.capture);
}

// The work of every stream in the capture leads to the origin's.
static bool is_joined(const Capture& capture) {
  auto unseen = get<Stream>(capture.origin).frontier.nodes;
  std::set<CUgraphNode> reached(unseen.begin(), unseen.end());
  while (capture.streams.size() > 1 && !unseen.empty()) {
    const auto& node = get<Node>(unseen.back());
    unseen.pop_back();
    for (const Edge& edge : node.dependencies) {
      if (reached.insert(edge.node->as<CUgraphNode>()).second)
        unseen.push_back(edge.node->as<CUgraphNode>());
    }
  }
  return std::all_of(capture.streams.begin(), capture.streams.end(), [&](uint64_t member) {
    const Stream* stream = find<Stream>(member);
    return !stream || std::all_of(stream->frontier.nodes.begin(), stream->frontier.nodes.end(),
                                  [&](auto node) { return reached.count(node); });
  });
}

void cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  begin_capture(handle, mode, nullptr);
}

void cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph, const CUgraphNode* nodes,
                                 const CUgraphEdgeData* data, size_t count,
                                 CUstreamCaptureMode mode) {
  const auto edges = edges_in(get<Graph>(graph), nodes, data, count);
  begin_capture(handle, mode, &get<Graph>(graph));
  for (const Edge& edge : edges)
    stream_of(handle).frontier.add(edge.node->as<CUgraphNode>(), edge.data);
}

void cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  const Stream& stream = stream_of(handle);
  const auto capture = stream.capture;
  optional(graph, nullptr);
  REQUIRE(capture, ILLEGAL_STATE);
  if (capture->origin != stream.handle)
    invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began in this stream");
  REQUIRE(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
              pthread_equal(capture->thread, pthread_self()),
          STREAM_CAPTURE_WRONG_THREAD);
  const bool was_valid = !capture->invalidated;
  const bool joined = is_joined(*capture);
  capture->invalidated = !was_valid || !joined;
  end_capture(*capture);
  REQUIRE(was_valid, STREAM_CAPTURE_INVALIDATED);
  REQUIRE(joined, STREAM_CAPTURE_UNJOINED);
  optional(graph, reinterpret_cast<CUgraph>(capture->graph));
  note_made(capture->graph);
}

void cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  VALID(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
  std::swap(*mode, capture_mode);
}

void cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                               CUgraph* graph, const CUgraphNode** nodes,
                               const CUgraphEdgeData** data, size_t* count) {
  const Stream& stream = stream_of(handle);
  for (size_t i = 0; stream.is_legacy && i < captures.size(); ++i) {
    REQUIRE(get<Stream>(captures[i]->origin).flags & CU_STREAM_NON_BLOCKING,
            STREAM_CAPTURE_IMPLICIT);
  }
  const Capture* capture = stream.capture.get();
  at(status) = !capture               ? CU_STREAM_CAPTURE_STATUS_NONE
               : capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                      : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  optional(id, capture ? capture->id : 0);
  optional(graph, reinterpret_cast<CUgraph>(capture ? capture->graph : 0));
  optional(nodes, stream.frontier.nodes.data());
  optional(data, stream.frontier.data.data());
  optional(count, stream.frontier.nodes.size());
}

void cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                               CUgraph* graph, const CUgraphNode** nodes, size_t* count) {
  api::cuStreamGetCaptureInfo_v3(handle, status, id, graph, nodes, nullptr, count);
}

void cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  api::cuStreamGetCaptureInfo_v2(handle, status, nullptr, nullptr, nullptr, nullptr);
}

void cuStreamUpdateCaptureDependencies_v2(CUstream handle, CUgraphNode* nodes,
                                          const CUgraphEdgeData* data, size_t count,
                                          unsigned flags) {
  Stream& stream = usable_stream(handle);
  REQUIRE(stream.capture, ILLEGAL_STATE);
  VALID(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  const auto edges = edges_in(get<Graph>(stream.capture->graph), nodes, data, count);
  if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) stream.frontier = {};
  for (const Edge& edge : edges) stream.frontier.add(edge.node->as<CUgraphNode>(), edge.data);
}

void cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode* nodes, size_t count,
                                       unsigned flags) {
  api::cuStreamUpdateCaptureDependencies_v2(handle, nodes, nullptr, count, flags);
}

}  // namespace host::api
