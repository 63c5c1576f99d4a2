// The shape of a graph: its nodes and edges, and the user objects that it holds.
#include <fstream>

#include "bodies.inc"

namespace host::api {

static void give_nodes(const std::vector<Node*>& nodes, CUgraphNode* handles, size_t* count) {
  list(nodes, handles, count,
       [&](size_t i, Node* node) { handles[i] = node ? node->as<CUgraphNode>() : nullptr; });
}

static bool is_plain(const CUgraphEdgeData& data) {
  return !data.type && !data.from_port && !data.to_port;
}

static void give_edges(const std::vector<Edge>& edges, CUgraphNode* handles, CUgraphEdgeData* data,
                       size_t* count) {
  list(edges, handles, count, [&](size_t i, const Edge& edge) {
    REQUIRE(data || is_plain(edge.data), LOSSY_QUERY);
    handles[i] = edge.node ? edge.node->as<CUgraphNode>() : nullptr;
    if (data) data[i] = edge.data;
  });
}

static bool drop(std::vector<Edge>& edges, const Node* node) {
  const auto found =
      std::find_if(edges.begin(), edges.end(), [&](const Edge& edge) { return edge.node == node; });
  if (found == edges.end()) return false;
  edges.erase(found);
  return true;
}

void cuGraphCreate(CUgraph* graph, unsigned flags) {
  VALID(graph && flags == 0);
  *graph = make<Graph>().as<CUgraph>();
}

void cuGraphDestroy(CUgraph graph) {
  VALID(!get<Graph>(graph).owner);
  destroy(address_of(graph));
}

void cuGraphClone(CUgraph* copy, CUgraph graph) {
  VALID(copy);
  *copy = clone(get<Graph>(graph), 0).as<CUgraph>();
}

void cuGraphNodeFindInClone(CUgraphNode* found, CUgraphNode original, CUgraph copy) {
  at(found) = get<Node>(get<Graph>(copy).clones[address_of(original)]).as<CUgraphNode>();
}

void cuGraphGetId(CUgraph graph, unsigned* id) { at(id) = get<Graph>(graph).id(); }

void cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  give_nodes(get<Graph>(graph).nodes, nodes, count);
}

void cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  std::vector<Node*> roots;
  for (Node* node : get<Graph>(graph).nodes) {
    if (node->dependencies.empty()) roots.push_back(node);
  }
  give_nodes(roots, nodes, count);
}

void cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                        size_t* count) {
  VALID(!from == !to);
  std::vector<Edge> sources;
  std::vector<Node*> targets;
  for (Node* node : get<Graph>(graph).nodes) {
    for (const Edge& edge : node->dependencies) {
      sources.push_back(edge);
      targets.push_back(node);
    }
  }
  size_t room = at(count);
  give_edges(sources, from, data, count);
  give_nodes(targets, to, &room);
}

void cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  api::cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

void cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                                   size_t* count) {
  give_edges(get<Node>(node).dependencies, nodes, data, count);
}

void cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  api::cuGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}

void cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                                     size_t* count) {
  give_edges(get<Node>(node).dependents, nodes, data, count);
}

void cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  api::cuGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}

void cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                               const CUgraphEdgeData* data, size_t count) {
  const auto& graph = get<Graph>(handle);
  const auto sources = edges_in(graph, from, data, count);
  const auto targets = edges_in(graph, to, data, count);
  for (size_t i = 0; i < count; ++i) connect(*sources[i].node, *targets[i].node, sources[i].data);
}

void cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                            size_t count) {
  api::cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

void cuGraphRemoveDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                  const CUgraphEdgeData* data, size_t count) {
  const auto& graph = get<Graph>(handle);
  const auto sources = edges_in(graph, from, data, count);
  const auto targets = edges_in(graph, to, data, count);
  for (size_t i = 0; i < count; ++i) {
    const bool was_an_edge = drop(sources[i].node->dependents, targets[i].node);
    VALID(was_an_edge);
    drop(targets[i].node->dependencies, sources[i].node);
  }
}

void cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                               size_t count) {
  api::cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

void cuGraphDestroyNode(CUgraphNode handle) {
  auto& node = get<Node>(handle);
  for (const Edge& edge : node.dependencies) drop(edge.node->dependents, &node);
  for (const Edge& edge : node.dependents) drop(edge.node->dependencies, &node);
  auto& nodes = get<Graph>(node.owner).nodes;
  nodes.erase(std::find(nodes.begin(), nodes.end(), &node));
  destroy(node.handle);
}

void cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  at(type) = get<Node>(node).work.type();
}

void cuGraphNodeGetContainingGraph(CUgraphNode node, CUgraph* graph) {
  write_as(graph, get<Node>(node).owner);
}

void cuGraphNodeGetLocalId(CUgraphNode node, unsigned* id) { at(id) = get<Node>(node).number; }

void cuGraphNodeGetToolsId(CUgraphNode handle, unsigned long long* id) {
  const auto& node = get<Node>(handle);
  at(id) = get<Graph>(node.owner).id() << 32 | node.number;
}

void cuGraphDebugDotPrint(CUgraph handle, const char* path, unsigned) {
  const auto& graph = get<Graph>(handle);
  std::ofstream file(&at(path));
  file << "digraph dot {\n";
  for (const Node* node : graph.nodes) {
    const Function* kernel = node->work.type() == CU_GRAPH_NODE_TYPE_KERNEL
                                 ? find<Function>(node->work.parameters.kernel.func)
                                 : nullptr;
    file << node->number << " [label=\""
         << (kernel ? kernel->name : "type " + std::to_string(node->work.type())) << "\"];\n";
    for (const Edge& edge : node->dependents)
      file << node->number << " -> " << edge.node->number << ";\n";
  }
  REQUIRE(file << "}\n" << std::flush, OPERATING_SYSTEM);
}

void cuUserObjectCreate(CUuserObject* handle, void* data, CUhostFn destructor, unsigned references,
                        unsigned flags) {
  VALID(handle && destructor && references > 0 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  auto& object = make<UserObject>();
  object.data = data;
  object.destructor = destructor;
  object.references = references;
  *handle = object.as<CUuserObject>();
}

void cuUserObjectRetain(CUuserObject object, unsigned count) {
  VALID(count > 0);
  get<UserObject>(object).references += count;
}

void cuUserObjectRelease(CUuserObject object, unsigned count) {
  release_user_object(address_of(object), count);
}

void cuGraphRetainUserObject(CUgraph handle, CUuserObject object, unsigned count, unsigned flags) {
  auto& graph = get<Graph>(handle);
  VALID(count > 0 && flags <= CU_GRAPH_USER_OBJECT_MOVE);
  get<UserObject>(object).references += flags ? 0 : count;
  graph.user_objects[address_of(object)] += count;
}

void cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
  auto& held = get<Graph>(graph).user_objects;
  const auto found = held.find(address_of(object));
  VALID(found != held.end() && count <= found->second);
  if ((found->second -= count) == 0) held.erase(found);
  release_user_object(address_of(object), count);
}

}  // namespace host::api
