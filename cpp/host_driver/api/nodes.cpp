// Adding each kind of node to a graph, and reading and changing its parameters.
#include "nodes.hpp"

namespace host::api {

static CUgraphNodeParams add(CUgraphNode* node, CUgraph handle, const CUgraphNode* after,
                             size_t count, const Work& work,
                             const CUgraphEdgeData* data = nullptr) {
  auto& graph = get<Graph>(handle);
  VALID(node);
  work.check();
  const auto edges = edges_in(graph, after, data, count);
  const Node& made = add_node(graph, work, edges);
  note("dependencies", after, count);
  note_made(made.handle);
  *node = made.as<CUgraphNode>();
  return made.work.parameters;
}

static Node& node_of(CUgraphNode handle, CUgraphNodeType type) {
  auto& node = get<Node>(handle);
  VALID(node.work.type() == type);
  return node;
}

static void change(CUgraphNode handle, Work work) {
  Node& node = node_of(handle, work.type());
  VALID(work.type() != CU_GRAPH_NODE_TYPE_MEM_ALLOC && work.type() != CU_GRAPH_NODE_TYPE_MEM_FREE);
  work.check();
  work.keep();
  if (work.type() == CU_GRAPH_NODE_TYPE_GRAPH) {
    auto& child = work.parameters.graph.graph;
    child = clone(get<Graph>(child), node.handle).as<CUgraph>();
    node.end();
  }
  node.work = work;
}

template <class Parameters>
static void give_parameters(CUgraphNode node, CUgraphNodeType type, Parameters* parameters) {
  std::memcpy(&at(parameters), node_of(node, type).work.parameters.reserved1, sizeof *parameters);
}

void cuGraphAddNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                       const CUgraphEdgeData* data, size_t count, CUgraphNodeParams* parameters) {
  const auto kept = add(node, graph, after, count, Work(at(parameters)), data);
  if (kept.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) parameters->alloc.dptr = kept.alloc.dptr;
}

void cuGraphAddNode_v3(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                       const CUgraphEdgeData* data, size_t count, CUgraphNodeParams* parameters) {
  api::cuGraphAddNode_v2(node, graph, after, data, count, parameters);
}

void cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                    CUgraphNodeParams* parameters) {
  api::cuGraphAddNode_v2(node, graph, after, nullptr, count, parameters);
}

void cuGraphNodeGetParams(CUgraphNode node, CUgraphNodeParams* parameters) {
  at(parameters) = get<Node>(node).work.parameters;
}

void cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* parameters) {
  change(node, Work(at(parameters)));
}

void cuGraphNodeSetParams_v2(CUgraphNode node, CUgraphNodeParams* parameters) {
  api::cuGraphNodeSetParams(node, parameters);
}

void cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count) {
  add(node, graph, after, count, Work());
}

void cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                             size_t count, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  add(node, graph, after, count, work_of(kernel));
}

void cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  change(node, work_of(kernel));
}

void cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* kernel) {
  give_parameters(node, CU_GRAPH_NODE_TYPE_KERNEL, kernel);
}

void cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                   CUkernelNodeAttrValue* value) {
  at(value) = node_of(node, CU_GRAPH_NODE_TYPE_KERNEL).attributes[id];
}

void cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                   const CUkernelNodeAttrValue* value) {
  node_of(node, CU_GRAPH_NODE_TYPE_KERNEL).attributes[id] = at(value);
}

void cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from) {
  node_of(to, CU_GRAPH_NODE_TYPE_KERNEL).attributes =
      node_of(from, CU_GRAPH_NODE_TYPE_KERNEL).attributes;
}

void cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                          const CUDA_MEMCPY3D* copy, CUcontext context) {
  add(node, graph, after, count, work_of(copy, context));
}

void cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* copy) {
  at(copy) = node_of(node, CU_GRAPH_NODE_TYPE_MEMCPY).work.parameters.memcpy.copyParams;
}

void cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* copy) {
  change(node, work_of(copy, context_stack.top));
}

void cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                            size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* alloc) {
  alloc->dptr =
      add(node, graph, after, count, work_of(CU_GRAPH_NODE_TYPE_MEM_ALLOC, alloc)).alloc.dptr;
}

void cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* alloc) {
  give_parameters(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC, alloc);
}

void cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                          const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext) {
  add(node, graph, after, count, work_of(CU_GRAPH_NODE_TYPE_MEMSET, fill));
}

void cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* fill) {
  give_parameters(node, CU_GRAPH_NODE_TYPE_MEMSET, fill);
}

void cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* fill) {
  change(node, work_of(CU_GRAPH_NODE_TYPE_MEMSET, fill));
}

void cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                        const CUDA_HOST_NODE_PARAMS* function) {
  add(node, graph, after, count, work_of(CU_GRAPH_NODE_TYPE_HOST, function));
}

void cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* function) {
  give_parameters(node, CU_GRAPH_NODE_TYPE_HOST, function);
}

void cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* function) {
  change(node, work_of(CU_GRAPH_NODE_TYPE_HOST, function));
}

void cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  add(node, graph, after, count, work_of(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, batch));
}

void cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  give_parameters(node, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, batch);
}

void cuGraphBatchMemOpNodeSetParams(CUgraphNode node, const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  change(node, work_of(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, batch));
}

void cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                               size_t count, CUevent event) {
  add(node, graph, after, count, work_of(CU_GRAPH_NODE_TYPE_EVENT_RECORD, &event));
}

void cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  give_parameters(node, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event);
}

void cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  change(node, work_of(CU_GRAPH_NODE_TYPE_EVENT_RECORD, &event));
}

void cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                             size_t count, CUevent event) {
  add(node, graph, after, count, work_of(CU_GRAPH_NODE_TYPE_WAIT_EVENT, &event));
}

void cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  give_parameters(node, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event);
}

void cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  change(node, work_of(CU_GRAPH_NODE_TYPE_WAIT_EVENT, &event));
}

void cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, CUgraph child) {
  add(node, graph, after, count, work_of(CU_GRAPH_NODE_TYPE_GRAPH, &child));
}

void cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  give_parameters(node, CU_GRAPH_NODE_TYPE_GRAPH, child);
}

void cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                           CUdeviceptr address) {
  add(node, graph, after, count, work_of(CU_GRAPH_NODE_TYPE_MEM_FREE, &address));
}

void cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  give_parameters(node, CU_GRAPH_NODE_TYPE_MEM_FREE, address);
}

}  // namespace host::api
