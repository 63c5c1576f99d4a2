// From the parameters of each kind of node to the one form that a graph holds.
#pragma once

#include "bodies.inc"

namespace host::api {

// Each kind's own struct starts as its member of CUgraphNodeParams does.
template <class Parameters>
Work work_of(CUgraphNodeType type, const Parameters* given) {
  Work work(type);
  std::memcpy(work.parameters.reserved1, &at(given), sizeof *given);
  return work;
}

inline Work work_of(const CUDA_KERNEL_NODE_PARAMS* node) {
  Work work = work_of(CU_GRAPH_NODE_TYPE_KERNEL, node);
  VALID(find<Function>(node->func) || (!node->func && find<Function>(node->kern)));
  NOTE(node->func);
  note("node->gridDim, blockDim and sharedMemBytes", &node->gridDimX, 7);
  return work;
}

inline Work work_of(const CUDA_MEMCPY3D* copy, CUcontext context) {
  const CUDA_MEMCPY_NODE_PARAMS parameters{0, 0, context, at(copy)};
  return work_of(CU_GRAPH_NODE_TYPE_MEMCPY, &parameters);
}

}  // namespace host::api
