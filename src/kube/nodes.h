// Reading and writing Nodes.
#pragma once

#include <string>

#include "kube/api.h"
#include "kube/watch.h"
#include "model/node.h"

namespace nodemark::kube {

Collection all_nodes(std::string label_selector = {});
Collection one_node(const Atom& name);

Task<Reply<Node>> get_node(Api& api, Atom name, const CallOptions& options = kDefaultCallOptions);
// Sorted by name.
Task<Reply<std::vector<Node>>> list_nodes(Api& api, Collection nodes);

// Sends a JSON Patch from kube/patch.h and returns the Node as the server then has it.
Task<Reply<Node>> patch_node(Api& api, Atom name, std::string patch, bool dry_run = false,
                             const CallOptions& options = kDefaultCallOptions);

// Reads the node, has `edit` change its marks, and writes them, again if another writer came
// between.
Task<Result<>> edit_node(Api& api, Atom name, const std::function<Result<Node>(Node)>& edit);

struct ConditionReport {
  Atom type, status;
  std::string reason, message;
};
// Leaves the node's other conditions as they are.
Task<Reply<>> set_condition(Api& api, Atom name, const ConditionReport& report);

// When `patch_node` last changed the node, from any process; absent if the server does not know.
Task<Reply<std::optional<Time>>> last_patched(Api& api, Atom name);

// Whether a patch failed because the node is no longer as it was read: read it again and retry.
bool is_stale(const Failure& failure);

}  // namespace nodemark::kube
