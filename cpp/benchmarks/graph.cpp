#include <array>

#include "twin.hpp"

// The result points into these, and is good until the next call.
static CUDA_KERNEL_NODE_PARAMS node_parameters(Bench& bench) {
  static std::vector<CUdeviceptr> values;
  static std::array<void*, 16> addresses;
  values = bench.allocations(16, 4);
  for (size_t i = 0; i < addresses.size(); ++i) addresses[i] = &values[i];
  const auto kernel = bench.kernel(bench.constant("KERNELS"), "take_16_pointers");
  return {kernel, 1, 1, 1, 1, 1, 1, 0, addresses.data(), nullptr, nullptr, nullptr};
}

static Status launch_graph(Bench& bench, const char* graph) {
  const auto executable = bench.once<CUgraphExec>(graph, 1);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuGraphLaunch(executable, stream);
  return {status};
}

TWIN(graph, graph_launch) { return launch_graph(bench, "one_kernel"); }

TWIN(graph, graph_launch_8_kernels) { return launch_graph(bench, "eight_kernels"); }

TWIN(graph, no_graph_8_kernels) {
  const auto node = node_parameters(bench);
  const auto stream = bench.stream();
  Status statuses(8);
  for (auto _ : bench.loop()) {
    for (int& status : statuses) {
      status = cuLaunchKernel(node.func, 1, 1, 1, 1, 1, 1, 0, stream, node.kernelParams, nullptr);
    }
  }
  return statuses;
}

TWIN(graph, graph_capture) {
  const auto kernel = bench.kernel(bench.constant("KERNELS"), "take_nothing");
  const auto stream = bench.stream();
  CUgraph graph{};
  CUresult begun{}, launched{}, ended{}, destroyed{};
  for (auto _ : bench.loop()) {
    begun = cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    launched = cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
    ended = cuStreamEndCapture(stream, &graph);
    destroyed = cuGraphDestroy(graph);
  }
  return {begun, launched, ended, destroyed};
}

TWIN(graph, stream_is_capturing) {
  const auto stream = bench.stream();
  CUstreamCaptureStatus capturing;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuStreamIsCapturing(stream, &capturing);
  return {status};
}

TWIN(graph, graph_build) {
  const auto parameters = node_parameters(bench);
  CUgraph graph{};
  CUgraphNode node;
  CUresult created{}, added{}, destroyed{};
  for (auto _ : bench.loop()) {
    created = cuGraphCreate(&graph, 0);
    added = cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
    destroyed = cuGraphDestroy(graph);
  }
  return {created, added, destroyed};
}

TWIN(graph, graph_instantiate) {
  const auto graph = bench.once<CUgraph>("one_kernel", 0);
  CUgraphExec executable{};
  CUresult instantiated{}, destroyed{};
  for (auto _ : bench.loop()) {
    instantiated = cuGraphInstantiate(&executable, graph, 0);
    destroyed = cuGraphExecDestroy(executable);
  }
  return {instantiated, destroyed};
}

TWIN(graph, graph_upload) {
  const auto executable = bench.once<CUgraphExec>("one_kernel", 1);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuGraphUpload(executable, stream);
  return {status};
}

TWIN(graph, node_set_params) {
  const auto node = bench.once<CUgraphNode>("one_kernel", 2);
  const auto parameters = node_parameters(bench);
  CUresult status{};
  for (auto _ : bench.loop()) status = cuGraphKernelNodeSetParams(node, &parameters);
  return {status};
}

TWIN(graph, exec_node_set_params) {
  const auto executable = bench.once<CUgraphExec>("one_kernel", 1);
  const auto node = bench.once<CUgraphNode>("one_kernel", 2);
  const auto parameters = node_parameters(bench);
  CUresult status{};
  for (auto _ : bench.loop())
    status = cuGraphExecKernelNodeSetParams(executable, node, &parameters);
  return {status};
}

TWIN(graph, node_set_enabled) {
  const auto executable = bench.once<CUgraphExec>("one_kernel", 1);
  const auto node = bench.once<CUgraphNode>("one_kernel", 2);
  CUresult status{};
  for (auto _ : bench.loop()) status = cuGraphNodeSetEnabled(executable, node, 1);
  return {status};
}

TWIN(graph, exec_update) {
  const auto graph = bench.once<CUgraph>("one_kernel", 0);
  const auto executable = bench.once<CUgraphExec>("one_kernel", 1);
  CUgraphExecUpdateResultInfo result;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuGraphExecUpdate(executable, graph, &result);
  return {status};
}
