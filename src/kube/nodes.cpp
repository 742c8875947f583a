#include "kube/nodes.h"

#include <algorithm>

#include "kube/collection.h"
#include "kube/protobuf.h"
#include "net/url.h"

namespace nodemark::kube {
namespace {

constexpr const char* kNodes = "/api/v1/nodes";

std::string path_of(const Atom& name) { return cat(kNodes, "/", net::percent_encode(name)); }

}  // namespace

Collection all_nodes(std::string label_selector) {
  return {.path = kNodes, .label_selector = std::move(label_selector)};
}

Collection one_node(const Atom& name) {
  return {.path = kNodes, .field_selector = field_equals("metadata.name", name)};
}

Task<Reply<Node>> get_node(Api& api, Atom name) {
  const Call call{.path = path_of(name), .accept = kProtobuf};
  const Reply<std::string> body = co_await api.call(call);
  co_return decode_reply(body, decode_node);
}

Task<Reply<std::vector<Node>>> list_nodes(Api& api, Collection nodes) {
  const std::function<bool(const Node&)> all;
  Reply<std::vector<Node>> listed = co_await gather(api, nodes, decode_node, all);
  if (listed) std::ranges::sort(*listed, {}, &Node::name);
  co_return listed;
}

Task<Reply<Node>> patch_node(Api& api, Atom name, std::string patch, bool dry_run) {
  Call call{.method = "PATCH",
            .path = cat(path_of(name), "?fieldManager=nodemark", dry_run ? "&dryRun=All" : ""),
            .body = std::move(patch),
            .content_type = kJsonPatch,
            .accept = kProtobuf};
  const Reply<std::string> body = co_await api.call(std::move(call));
  co_return decode_reply(body, decode_node);
}

// A failed `test` is a 422 like a failed validation, but names no cause.
bool is_stale(const Failure& failure) {
  return failure.code == 409 || (failure.code == 422 && failure.causes.empty());
}

}  // namespace nodemark::kube
