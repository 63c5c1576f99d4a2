// Streams, events and capture. Work is done as it is submitted, so nothing is ever pending.
#pragma once

#include <pthread.h>

#include "graphs.hpp"

namespace host {

struct Capture {
  uint64_t graph, origin;
  cuuint64_t id;
  CUstreamCaptureMode mode;
  pthread_t thread;
  bool owns_graph;
  bool invalidated = false, ended = false;
  std::vector<uint64_t> streams{};
};

// The nodes that the next captured work follows.
struct Frontier {
  std::vector<CUgraphNode> nodes;
  std::vector<CUgraphEdgeData> data;

  void add(CUgraphNode node, CUgraphEdgeData edge = {}) {
    if (std::find(nodes.begin(), nodes.end(), node) != nodes.end()) return;
    nodes.push_back(node);
    data.push_back(edge);
  }
};

struct Stream : Object {
  KIND("stream", INVALID_HANDLE);
  unsigned flags = 0;
  int priority = 0;
  bool is_legacy = false;
  LaunchAttributes attributes;
  shared_ptr<Capture> capture;
  Frontier frontier;

  void end() override;
};

struct Event : Object {
  KIND("event", INVALID_HANDLE);
  unsigned flags = 0;
  bool recorded = false;
  int64_t time_ns = 0;
  shared_ptr<Capture> capture;  // in which it was last recorded
  Frontier frontier;

  void record();
  void require_no_ended_capture() const;
};

inline auto& captures = lasting<std::vector<shared_ptr<Capture>>>();
inline PER_THREAD CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

// A default stream belongs to the current context. Any other knows its own.
Stream& stream_of(CUstream handle);
// For a call that uses the stream: an invalidated capture, or one that it would join, refuses it.
Stream& usable_stream(CUstream handle);
// Does the work now, or adds it to the stream's capture.
void submit(CUstream handle, const Work& work);
Node& capture_work(Stream& stream, const Work& work);
[[noreturn]] void invalidate(Capture& capture, CUresult status, const char* rule);
void require_not_capturing(CUstream handle);
// For a call that a capture's mode may forbid, since a replay would leave it out.
void require_safe_beside_captures();
void end_capture(Capture& capture);

}  // namespace host
