// Stream capture, and graphs of kernel nodes. Captured work is checked but not kept.
#pragma once

#include "launch.hpp"

namespace host::api {

inline CUresult cuGraphCreate(CUgraph* graph, unsigned int flags) {
  REQUIRE(graph && flags == 0, INVALID_VALUE);
  *graph = make<CUgraph>(Kind::graph);
  return CUDA_SUCCESS;
}

inline CUresult cuGraphDestroy(CUgraph graph) {
  REQUIRE(is_live(Kind::graph, graph), INVALID_VALUE);
  destroy_with_parts(graph);
  return CUDA_SUCCESS;
}

inline CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  REQUIRE(stream && stream != CU_STREAM_LEGACY, STREAM_CAPTURE_UNSUPPORTED);
  REQUIRE(is_live(Kind::stream, stream) && mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
  REQUIRE(!is_capturing(stream), ILLEGAL_STATE);
  if constexpr (kChecking) object(stream).active = true;
  return CUDA_SUCCESS;
}

inline CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  REQUIRE(is_capturing(stream), ILLEGAL_STATE);
  if constexpr (kChecking) object(stream).active = false;
  return api::cuGraphCreate(graph, 0);
}

inline CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  static thread_local auto current __attribute__((tls_model("initial-exec"))) =
      CU_STREAM_CAPTURE_MODE_GLOBAL;
  REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
  std::swap(*mode, current);
  return CUDA_SUCCESS;
}

inline CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  REQUIRE(status, INVALID_VALUE);
  *status = is_capturing(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return check_stream(stream);
}

inline CUresult check_node_parameters(const CUDA_KERNEL_NODE_PARAMS* node) {
  REQUIRE(node && is_launchable(node->func), INVALID_VALUE);
  REQUIRE_OK(check_shape(node->func, {node->gridDimX, node->gridDimY, node->gridDimZ},
                         {node->blockDimX, node->blockDimY, node->blockDimZ},
                         node->sharedMemBytes));
  NOTE(node->func);
  note("node->gridDim, blockDim and sharedMemBytes", &node->gridDimX, 7);
  return check_parameters(node->func, node->kernelParams, node->extra);
}

inline bool is_node_of(uint64_t graph, CUgraphNode node) {
  return is_live(Kind::node, node) && object(node).owner == graph;
}

inline CUresult cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph graph,
                                        const CUgraphNode* dependencies, size_t count,
                                        const CUDA_KERNEL_NODE_PARAMS* parameters) {
  REQUIRE(node && is_live(Kind::graph, graph) && (dependencies || count == 0), INVALID_VALUE);
  for (size_t i = 0; i < count; ++i) {
    REQUIRE(is_node_of(address_of(graph), dependencies[i]), INVALID_VALUE);
  }
  REQUIRE_OK(check_node_parameters(parameters));
  note("dependencies", dependencies, count);
  *node = make<CUgraphNode>(Kind::node);
  if constexpr (kChecking) object(*node).owner = address_of(graph);
  return CUDA_SUCCESS;
}

inline CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node,
                                              const CUDA_KERNEL_NODE_PARAMS* parameters) {
  REQUIRE(is_live(Kind::node, node), INVALID_VALUE);
  REQUIRE_OK(check_node_parameters(parameters));
  return CUDA_SUCCESS;
}

inline CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                            unsigned long long flags) {
  REQUIRE(executable && is_live(Kind::graph, graph), INVALID_VALUE);
  REQUIRE(flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY, INVALID_VALUE);
  *executable = make<CUgraphExec>(Kind::executable);
  if constexpr (kChecking) object(*executable).source = address_of(graph);
  return CUDA_SUCCESS;
}

inline CUresult cuGraphExecDestroy(CUgraphExec executable) {
  REQUIRE(is_live(Kind::executable, executable), INVALID_VALUE);
  destroy(executable);
  return CUDA_SUCCESS;
}

inline CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  REQUIRE(is_live(Kind::executable, executable), INVALID_VALUE);
  return check_stream(stream);
}

inline CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return api::cuGraphLaunch(executable, stream);
}

inline CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned int) {
  REQUIRE(is_live(Kind::executable, executable), INVALID_VALUE);
  REQUIRE(is_node_of(object(executable).source, node), INVALID_VALUE);
  return CUDA_SUCCESS;
}

inline CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                                  const CUDA_KERNEL_NODE_PARAMS* parameters) {
  REQUIRE_OK(check_node_parameters(parameters));
  return api::cuGraphNodeSetEnabled(executable, node, 1);
}

inline CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph,
                                     CUgraphExecUpdateResultInfo* result) {
  REQUIRE(is_live(Kind::executable, executable) && is_live(Kind::graph, graph), INVALID_VALUE);
  REQUIRE(result, INVALID_VALUE);
  *result = {CU_GRAPH_EXEC_UPDATE_SUCCESS, nullptr, nullptr};
  return CUDA_SUCCESS;
}

}  // namespace host::api
