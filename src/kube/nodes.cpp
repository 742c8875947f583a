#include "kube/nodes.h"

#include <algorithm>

#include "kube/collection.h"
#include "kube/patch.h"
#include "kube/protobuf.h"
#include "net/url.h"

namespace nodemark::kube {
namespace {

constexpr const char* kNodes = "/api/v1/nodes";
constexpr std::string_view kFieldManager = "nodemark";

std::string path_of(const Atom& name) { return cat(kNodes, "/", net::percent_encode(name)); }

}  // namespace

Collection all_nodes(std::string label_selector) {
  return {.path = kNodes, .label_selector = std::move(label_selector)};
}

Collection one_node(const Atom& name) {
  return {.path = kNodes, .field_selector = field_equals("metadata.name", name)};
}

Task<Reply<Node>> get_node(Api& api, Atom name, const CallOptions& options) {
  const Call call{.path = path_of(name), .accept = kProtobuf, .options = options};
  const Reply<std::string> body = co_await api.call(call);
  co_return decode_reply(body, decode_node);
}

Task<Reply<std::vector<Node>>> list_nodes(Api& api, Collection nodes) {
  const std::function<bool(const Node&)> all;
  Reply<std::vector<Node>> listed = co_await gather(api, nodes, decode_node, all);
  if (listed) std::ranges::sort(*listed, {}, &Node::name);
  co_return listed;
}

Task<Reply<Node>> patch_node(Api& api, Atom name, std::string patch, bool dry_run,
                             const CallOptions& options) {
  Call call{
      .method = "PATCH",
      .path = cat(path_of(name), "?fieldManager=", kFieldManager, dry_run ? "&dryRun=All" : ""),
      .body = std::move(patch),
      .content_type = kJsonPatch,
      .accept = kProtobuf,
      .options = options};
  const Reply<std::string> body = co_await api.call(std::move(call));
  co_return decode_reply(body, decode_node);
}

Task<Result<>> edit_node(Api& api, Atom name, const std::function<Result<Node>(Node)>& edit) {
  constexpr int kMostAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    const Reply<Node> node = co_await get_node(api, name);
    if (!node) co_return fail(node.error().message);
    const Result<Node> wanted = edit(*node);
    if (!wanted) co_return pass_on(wanted);
    std::string patch = node_patch(*node, *wanted);
    if (patch.empty()) co_return Result<>();
    const Reply<Node> written = co_await patch_node(api, name, std::move(patch));
    if (written) co_return Result<>();
    if (!is_stale(written.error()) || attempt == kMostAttempts)
      co_return fail(written.error().message);
  }
}

Task<Reply<>> set_condition(Api& api, Atom name, const ConditionReport& report) {
  const std::string now = format_time(wall_now());
  json::object patch;
  object_at(patch, "status")["conditions"].emplace_array().push_back(
      json::object{{"type", report.type.view()},
                   {"status", report.status.view()},
                   {"reason", report.reason},
                   {"message", report.message},
                   {"lastHeartbeatTime", now},
                   {"lastTransitionTime", now}});
  const Call call{.method = "PATCH",
                  .path = cat(path_of(name), "/status?fieldManager=", kFieldManager),
                  .body = json::serialize(patch),
                  .content_type = "application/strategic-merge-patch+json",
                  .accept = kProtobuf};
  const Reply<std::string> body = co_await api.call(call);
  if (!body) co_return pass_on(body);
  co_return Reply<>();
}

Task<Reply<std::optional<Time>>> last_patched(Api& api, Atom name) {
  const Call call{.path = path_of(name)};
  const Reply<json::value> node = co_await call_json(api, call);
  if (!node) co_return pass_on(node);
  std::optional<Time> latest;
  for (const JsonView entry : JsonView(*node)["metadata"]["managedFields"].items()) {
    if (entry["manager"].text() == kFieldManager) latest = std::max(latest, entry["time"].time());
  }
  co_return latest;
}

// A failed `test` is a 422 like a failed validation, but names no cause.
bool is_stale(const Failure& failure) {
  return failure.code == 409 || (failure.code == 422 && failure.causes.empty());
}

}  // namespace nodemark::kube
