// Executable graphs: making, launching and updating them.
#include "nodes.hpp"

namespace host::api {

static Schedule::Step& step_of(CUgraphExec handle, CUgraphNode node) {
  Schedule& schedule = *get<Executable>(handle).schedule;
  const auto found = schedule.places.find(address_of(node));
  VALID(found != schedule.places.end());
  return schedule.steps[found->second];
}

static CUgraphExecUpdateResultInfo difference(const Schedule& old, const Schedule& next) {
  if (old.steps.size() != next.steps.size())
    return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr, nullptr};
  for (size_t i = 0; i < old.steps.size(); ++i) {
    const auto& before = old.steps[i];
    const auto& after = next.steps[i];
    const auto node = reinterpret_cast<CUgraphNode>(after.node);
    if (before.after != after.after)
      return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, node, nullptr};
    if (before.work.type() != after.work.type())
      return {CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, node, nullptr};
    if (const auto inner =
            before.child ? difference(*before.child, *after.child) : CUgraphExecUpdateResultInfo{};
        inner.result)
      return inner;
  }
  return {};
}

static void change_step(CUgraphExec handle, CUgraphNode node, Work work) {
  auto& step = step_of(handle, node);
  VALID(step.work.type() == work.type());
  work.check();
  work.keep();
  if (step.child) {
    const auto child = std::make_shared<Schedule>(get<Graph>(work.parameters.graph.graph));
    VALID(!difference(*step.child, *child).result);
    step.child = child;
  }
  step.work = work;
}

void cuGraphInstantiateWithFlags(CUgraphExec* handle, CUgraph graph, unsigned long long flags) {
  VALID(handle && flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
  const auto schedule = std::make_shared<Schedule>(get<Graph>(graph));
  for (const auto& step : schedule->steps) {
    // Only the graph and this one hold it, unless another executable graph does.
    if (step.work.type() == CU_GRAPH_NODE_TYPE_MEM_ALLOC && step.work.storage.use_count() > 2) {
      refuse("two executable graphs of one that allocates, nor does a GPU");
    }
  }
  auto& made = make<Executable>();
  made.schedule = schedule;
  made.flags = flags & ~cuuint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD};
  retain_user_objects(made.user_objects = get<Graph>(graph).user_objects);
  *handle = made.as<CUgraphExec>();
}

void cuGraphInstantiate_v2(CUgraphExec* handle, CUgraph graph, CUgraphNode*, char*, size_t) {
  api::cuGraphInstantiateWithFlags(handle, graph, 0);
}

void cuGraphInstantiateWithParams(CUgraphExec* handle, CUgraph graph,
                                  CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  at(parameters).hErrNode_out = nullptr;
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  api::cuGraphInstantiateWithFlags(handle, graph, parameters->flags);
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

void cuGraphExecDestroy(CUgraphExec handle) { destroy(get<Executable>(handle).handle); }

void cuGraphExecGetFlags(CUgraphExec handle, cuuint64_t* flags) {
  at(flags) = get<Executable>(handle).flags;
}

void cuGraphExecGetId(CUgraphExec handle, unsigned* id) { at(id) = get<Executable>(handle).id(); }

void cuGraphUpload(CUgraphExec handle, CUstream stream) {
  get<Executable>(handle);
  require_not_capturing(stream);
}

void cuGraphLaunch(CUgraphExec handle, CUstream stream) {
  const auto& executable = get<Executable>(handle);
  const auto schedule = executable.schedule;  // a callback may outlast the handle
  call.frees_first = executable.flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
  require_not_capturing(stream);
  tell(Effect::launch);
  schedule->run();
}

void cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph graph, CUgraphExecUpdateResultInfo* result) {
  auto& executable = get<Executable>(handle);
  const Schedule next(get<Graph>(graph));
  at(result) = difference(*executable.schedule, next);
  REQUIRE(result->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, GRAPH_EXEC_UPDATE_FAILURE);
  for (size_t i = 0; i < next.steps.size(); ++i) {
    auto& step = executable.schedule->steps[i];
    step.work = next.steps[i].work;
    step.child = next.steps[i].child;
  }
  const auto held = get<Graph>(graph).user_objects;
  retain_user_objects(held);
  for (const auto& [object, count] : std::exchange(executable.user_objects, held))
    release_user_object(object, count);
}

static Schedule::Step& switchable(CUgraphExec handle, CUgraphNode node) {
  auto& step = step_of(handle, node);
  VALID(step.work.type() <= CU_GRAPH_NODE_TYPE_MEMSET);
  return step;
}

void cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode node, unsigned enabled) {
  switchable(handle, node).enabled = enabled;
}

void cuGraphNodeGetEnabled(CUgraphExec handle, CUgraphNode node, unsigned* enabled) {
  at(enabled) = switchable(handle, node).enabled;
}

void cuGraphExecNodeSetParams(CUgraphExec handle, CUgraphNode node, CUgraphNodeParams* parameters) {
  change_step(handle, node, Work(at(parameters)));
}

void cuGraphExecKernelNodeSetParams_v2(CUgraphExec handle, CUgraphNode node,
                                       const CUDA_KERNEL_NODE_PARAMS* kernel) {
  change_step(handle, node, work_of(kernel));
}

void cuGraphExecMemcpyNodeSetParams(CUgraphExec handle, CUgraphNode node, const CUDA_MEMCPY3D* copy,
                                    CUcontext context) {
  change_step(handle, node, work_of(copy, context));
}

void cuGraphExecMemsetNodeSetParams(CUgraphExec handle, CUgraphNode node,
                                    const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext) {
  change_step(handle, node, work_of(CU_GRAPH_NODE_TYPE_MEMSET, fill));
}

void cuGraphExecHostNodeSetParams(CUgraphExec handle, CUgraphNode node,
                                  const CUDA_HOST_NODE_PARAMS* function) {
  change_step(handle, node, work_of(CU_GRAPH_NODE_TYPE_HOST, function));
}

void cuGraphExecBatchMemOpNodeSetParams(CUgraphExec handle, CUgraphNode node,
                                        const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  change_step(handle, node, work_of(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, batch));
}

void cuGraphExecEventRecordNodeSetEvent(CUgraphExec handle, CUgraphNode node, CUevent event) {
  change_step(handle, node, work_of(CU_GRAPH_NODE_TYPE_EVENT_RECORD, &event));
}

void cuGraphExecEventWaitNodeSetEvent(CUgraphExec handle, CUgraphNode node, CUevent event) {
  change_step(handle, node, work_of(CU_GRAPH_NODE_TYPE_WAIT_EVENT, &event));
}

void cuGraphExecChildGraphNodeSetParams(CUgraphExec handle, CUgraphNode node, CUgraph child) {
  change_step(handle, node, work_of(CU_GRAPH_NODE_TYPE_GRAPH, &child));
}

// Nothing is held in reserve for graphs, so the high marks are what is in use.
void cuDeviceGraphMemTrim(CUdevice device) { check_device(device); }

void cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  check_device(device);
  VALID(at(static_cast<cuuint64_t*>(value)) == 0);
  VALID(attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ||
        attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
}

void cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  check_device(device);
  VALID(attribute <= CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
  cuuint64_t used = 0;
  for (const auto& [address, region] : regions)
    used += region->of_graph && region->bytes ? region->size : 0;
  write_as(value, used);
}

}  // namespace host::api
