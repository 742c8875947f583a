#include "kube/pods.h"

#include <algorithm>

#include "kube/collection.h"
#include "kube/objects.h"
#include "kube/protobuf.h"
#include "net/url.h"

namespace nodemark::kube {
namespace {

std::string pods_path(const Atom& ns) {
  return cat("/api/v1/namespaces/", net::percent_encode(ns), "/pods");
}

std::string path_of(const ObjectName& id) {
  return cat(pods_path(id.ns), "/", net::percent_encode(id.name));
}

// A label selector has only the first four operators.
std::string selector_text(const Requirement& requirement) {
  const Atom& key = requirement.path.key;
  if (requirement.op == Operator::kExists) return key.str();
  if (requirement.op == Operator::kDoesNotExist) return cat("!", key);
  return cat(key, requirement.op == Operator::kNotIn ? " notin (" : " in (",
             join(requirement.values, ","), ")");
}

template <typename T, Result<T> (*kRead)(JsonView)>
Result<T> parse_object(std::string_view text) {
  const Result<json::value> parsed = parse_json(text);
  if (!parsed) return pass_on(parsed);
  return kRead(*parsed);
}

json::object delete_options(const Atom& uid, std::optional<Duration> grace) {
  json::object options;
  options["preconditions"].emplace_object()["uid"] = uid.view();
  // Zero would remove the pod's record while its containers still run.
  if (grace) options["gracePeriodSeconds"] = std::max<std::int64_t>(1, *grace / 1s);
  return options;
}

// An eviction also gets 409 when it loses a race for the budget's status, and the pod then stays.
bool is_gone(const Failure& failure) {
  return failure.code == 404 ||
         (failure.code == 409 && failure.message.find("UID") != std::string::npos);
}

Task<Reply<>> end_pod(Api& api, Call call, const CallOptions& options) {
  call.options = options;
  call.patient = false;
  const Reply<std::string> body = co_await api.call(std::move(call));
  if (body || is_gone(body.error())) co_return Reply<>();
  co_return pass_on(body);
}

}  // namespace

Collection all_pods() { return {.path = "/api/v1/pods"}; }

Collection pods_in(const Atom& ns) { return {.path = pods_path(ns)}; }

Collection pods_on(const Atom& node) {
  return {.path = all_pods().path, .field_selector = field_equals("spec.nodeName", node)};
}

Collection pods_of(const DaemonSet& daemon_set) {
  std::vector<std::string> parts(daemon_set.pod_selector.size());
  std::ranges::transform(daemon_set.pod_selector, parts.begin(), selector_text);
  return {.path = pods_path(daemon_set.id.ns), .label_selector = join(parts, ",")};
}

Collection all_daemon_sets() { return {.path = "/apis/apps/v1/daemonsets", .protobuf = false}; }

Collection all_pod_budgets() {
  return {.path = "/apis/policy/v1/poddisruptionbudgets", .protobuf = false};
}

Task<Reply<std::vector<Pod>>> list_pods(Api& api, Collection pods,
                                        std::function<bool(const Pod&)> wanted) {
  return gather(api, std::move(pods), decode_pod, std::move(wanted));
}

Task<Reply<std::vector<Pod>>> list_pods_on(Api& api, const std::set<Atom>& nodes,
                                           const std::function<bool(const Pod&)>& wanted) {
  constexpr std::size_t kListsAtOnce = 8;
  std::vector<Collection> lists;
  if (nodes.size() > kMostNodeLists) {
    lists.push_back(all_pods());
  } else {
    std::ranges::transform(nodes, std::back_inserter(lists), pods_on);
  }
  Reply<std::vector<Pod>> pods;
  const std::function<Task<>(std::size_t)> list_one = [&](std::size_t index) -> Task<> {
    if (!pods) co_return;
    Reply<std::vector<Pod>> listed = co_await list_pods(api, lists[index], wanted);
    if (!listed) pods = pass_on(listed);
    if (pods) std::ranges::move(*listed, std::back_inserter(*pods));
  };
  co_await in_parallel(lists.size(), kListsAtOnce, list_one);
  co_return pods;
}

Task<Reply<Pod>> get_pod(Api& api, ObjectName id) {
  const Call call{.path = path_of(id), .accept = kProtobuf};
  const Reply<std::string> body = co_await api.call(call);
  co_return decode_reply(body, decode_pod);
}

Task<Reply<std::vector<DaemonSet>>> list_daemon_sets(Api& api) {
  return gather<DaemonSet>(api, all_daemon_sets(), parse_object<DaemonSet, read_daemon_set>, {});
}

Task<Reply<std::vector<PodBudget>>> list_pod_budgets(Api& api) {
  return gather<PodBudget>(api, all_pod_budgets(), parse_object<PodBudget, read_budget>, {});
}

Task<Reply<>> evict_pod(Api& api, ObjectName id, Atom uid, std::optional<Duration> grace,
                        const CallOptions& options) {
  json::object eviction{{"apiVersion", "policy/v1"}, {"kind", "Eviction"}};
  eviction["metadata"] = json::object{{"namespace", id.ns.view()}, {"name", id.name.view()}};
  eviction["deleteOptions"] = delete_options(uid, grace);
  const Call call{"POST", cat(path_of(id), "/eviction"), json::serialize(eviction)};
  co_return co_await end_pod(api, call, options);
}

Task<Reply<>> delete_pod(Api& api, ObjectName id, Atom uid, std::optional<Duration> grace,
                         const CallOptions& options) {
  const Call call{"DELETE", path_of(id), json::serialize(delete_options(uid, grace))};
  co_return co_await end_pod(api, call, options);
}

std::optional<std::string> budget_refusal(const Failure& failure) {
  for (const Failure::Cause& cause : failure.causes) {
    if (cause.reason == "DisruptionBudget") return cause.message;
  }
  // The refusal of a pod that two budgets select has no reason and no cause.
  const bool names_budget = failure.message.find("PodDisruptionBudget") != std::string::npos;
  if (failure.code == 500 && names_budget) return failure.message;
  return std::nullopt;
}

}  // namespace nodemark::kube
