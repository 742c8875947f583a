#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/explanations.h"
#include "cli/findings.h"
#include "cli/plan_input.h"
#include "cli/terminal.h"
#include "control/rules/stored_rules.h"
#include "kube/nodes.h"
#include "kube/pods.h"
#include "model/keys.h"

namespace nodemark::cli {
namespace {

struct ExplainOptions {
  std::string name, ns, output = "text";
  std::vector<std::string> files, from;
};

struct Assessment {
  KnownRules known;
  NodePlan plan;
};

// Plans the node as the controller would, with the given rules in place of the stored ones.
Assessment assess(const Node& node, const Snapshot& snapshot, const RuleFiles& files) {
  Proposal proposal = propose(files.rules, snapshot, false);
  KnownRules known{std::move(proposal.rules)};
  for (const StoredRule& rule : snapshot.stored.rules) {
    const Atom& source = rule.compiled.rule.source;
    if (proposal.given.contains(source)) continue;
    if (!rule.valid()) {
      known.invalid[source] = to_string(rule.compiled.problems.front());
    } else if (rule.posted && !rule.posted->status.ready() &&
               rule.posted->status.reason != RuleStatus::Reason::kProgressing) {
      known.not_ready[source] = rule.posted->status.message;
    }
  }
  std::vector<Pod> pods;
  std::ranges::copy_if(snapshot.cluster.pods, std::back_inserter(pods),
                       [&](const Pod& pod) { return pod.node == node.name; });
  PlanContext context{.now = wall_now(), .daemon_sets = snapshot.cluster.daemon_sets, .pods = pods};
  NodePlan plan = plan_node(known.rules, node, context);
  // The changes that wait for the brake are to come too.
  context.mode = PlanContext::Mode::kEndState;
  if (!plan.report.requests.empty()) plan.changes = plan_node(known.rules, node, context).changes;
  return {std::move(known), std::move(plan)};
}

Task<kube::Reply<>> add_what_rules_need(kube::Api& api, Atom node, const RuleFiles& files,
                                        Snapshot& snapshot) {
  kube::Reply<StoredRules> stored = co_await list_stored_rules(api);
  if (!stored) co_return pass_on(stored);
  const RuleSet rules =
      propose(files.rules, {.cluster = {snapshot.cluster.nodes}, .stored = *stored}, false).rules;
  if (!rules.rules().empty() || !rules.releases().sources.empty()) {
    kube::Reply<std::vector<DaemonSet>> daemon_sets = co_await kube::list_daemon_sets(api);
    if (!daemon_sets) co_return pass_on(daemon_sets);
    snapshot.cluster.daemon_sets = std::move(*daemon_sets);
  }
  if (std::ranges::any_of(rules.rules(), [](const Rule& rule) { return rule.gate.has_value(); })) {
    const kube::Collection on_node = kube::pods_on(node);
    const kube::Reply<std::vector<Pod>> pods = co_await kube::list_pods(api, on_node);
    if (!pods) co_return pass_on(pods);
    std::ranges::copy(*pods, std::back_inserter(snapshot.cluster.pods));
  }
  snapshot.stored = std::move(*stored);
  co_return kube::Reply<>();
}

// Someone who may not read the rules still learns what the node itself tells.
Task<> add_rules_if_allowed(kube::Api& api, Atom node, const RuleFiles& files, Snapshot& snapshot) {
  const kube::Reply<> added = co_await add_what_rules_need(api, std::move(node), files, snapshot);
  if (!added) report_warning(cat("the rules are left out: ", added.error().message));
}

Task<Result<Snapshot>> look_at_node(const Globals& globals, Atom name, const RuleFiles& files) {
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return pass_on(api);
  const kube::Reply<Node> node = co_await kube::get_node(**api, name);
  if (!node) co_return fail(node.error().message);
  Snapshot snapshot;
  snapshot.cluster.nodes.push_back(*node);
  co_await add_rules_if_allowed(**api, name, files, snapshot);
  co_return snapshot;
}

Task<int> run_explain_node(std::shared_ptr<const ExplainOptions> options, const Globals& globals) {
  const Result<Atom> named = node_name(options->name);
  if (!named) co_return report_error(named.error().message);
  const Atom& name = *named;
  const RuleFiles files = read_rule_files(options->files);
  if (!report_findings(files)) co_return kExitFailure;
  Result<Snapshot> snapshot = options->from.empty() ? Snapshot() : read_snapshot(options->from);
  if (options->from.empty()) snapshot = co_await look_at_node(globals, name, files);
  if (!snapshot) co_return report_error(snapshot.error().message);
  if (!report_findings(*snapshot)) co_return kExitFailure;
  const std::vector<Node>& nodes = snapshot->cluster.nodes;
  const auto node = std::ranges::find(nodes, name, &Node::name);
  if (node == nodes.end()) co_return report_error(cat("the snapshot has no node ", quote(name)));
  const Assessment assessed = assess(*node, *snapshot, files);
  const json::value answer = explain_node(*node, assessed.known, assessed.plan, wall_now());
  print(options->output == "json" ? format_json(answer) : describe_node(answer));
  co_return kExitOk;
}

Result<ObjectName> pod_name(const ExplainOptions& options, const std::string& default_namespace) {
  const std::vector<std::string_view> parts = split(without_kind(options.name, "pod"), '/');
  const std::string& fallback = options.ns.empty() ? default_namespace : options.ns;
  const ObjectName id{parts.size() > 1 ? Atom(parts.front()) : Atom(fallback), parts.back()};
  if (parts.size() <= 2 && is_dns_subdomain(id.ns) && is_dns_subdomain(id.name)) return id;
  return fail(cat(quote(parts.size() > 1 ? options.name : to_string(id)),
                  " is not a pod's namespace and name"));
}

Task<Result<Snapshot>> look_at_pod(kube::Api& api, ObjectName id, const RuleFiles& files) {
  const kube::Reply<Pod> pod = co_await kube::get_pod(api, id);
  if (!pod) co_return fail(cat("in namespace ", id.ns, ": ", pod.error().message));
  const kube::Collection every_node = kube::all_nodes();
  auto nodes = co_await kube::list_nodes(api, every_node);
  if (!nodes) co_return fail(nodes.error().message);
  Snapshot snapshot;
  snapshot.cluster.nodes = std::move(*nodes);
  snapshot.cluster.pods.push_back(*pod);
  if (!pod->node.empty()) co_await add_rules_if_allowed(api, pod->node, files, snapshot);
  co_return snapshot;
}

Task<int> run_explain_pod(std::shared_ptr<const ExplainOptions> options, const Globals& globals) {
  const RuleFiles files = read_rule_files(options->files);
  if (!report_findings(files)) co_return kExitFailure;
  const auto api = options->from.empty() ? kube::Api::connect(globals.config) : nullptr;
  if (!api) co_return report_error(api.error().message);
  const Result<ObjectName> id = pod_name(*options, *api ? (*api)->default_namespace() : "default");
  if (!id) co_return report_error(id.error().message);
  Result<Snapshot> snapshot = *api ? Snapshot() : read_snapshot(options->from);
  if (*api) snapshot = co_await look_at_pod(**api, *id, files);
  if (!snapshot) co_return report_error(snapshot.error().message);
  if (!report_findings(*snapshot)) co_return kExitFailure;
  const auto pod = std::ranges::find(snapshot->cluster.pods, *id, &Pod::id);
  if (pod == snapshot->cluster.pods.end())
    co_return report_error(cat("the snapshot has no pod ", to_string(*id)));
  std::vector<Node> nodes = snapshot->cluster.nodes;
  const auto own = std::ranges::find(nodes, pod->node, &Node::name);
  const Report report = own != nodes.end() ? assess(*own, *snapshot, files).plan.report : Report();
  if (!files.rules.empty()) {
    const RuleSet rules = propose(files.rules, *snapshot, false).rules;
    for (Node& node : nodes)
      node = plan_node(rules, node, {wall_now(), PlanContext::Mode::kEndState}).after;
  }
  const json::value answer = explain_pod(*pod, nodes, report);
  print(options->output == "json" ? format_json(answer) : describe_pod(answer));
  co_return kExitOk;
}

}  // namespace

Command explain_command() {
  const auto options = std::make_shared<ExplainOptions>();
  const Option name{
      .names = "NAME", .help = "Its name", .target = &options->name, .required = true};
  const Option files{"-f,--filename", "FILE", "Rules in place of the cluster's of the same name",
                     &options->files};
  const Option from{"--from", "SNAPSHOT", "Read what `kubectl get` saved, in place of a cluster",
                    &options->from};
  const Command node{
      .name = "node",
      .summary = "Show who holds each mark of a node, and why each rule does or does not match",
      .details = R"(Also shows what its closed gates wait for, and its notices.

Examples:
  nodemark explain node node-1
  nodemark explain node node-1 -f rules.yaml --from snapshot.json -o json)",
      .options = {name, files, from, output_option(options->output)},
      .run = [options](const Globals& globals) { return run_explain_node(options, globals); }};
  const Command pod{
      .name = "pod",
      .summary = "Show which taints repel a pod, when it is evicted, and the tolerations it lacks",
      .details = R"(Only taints are judged: resources and affinity can keep a pod off a node too.

Examples:
  nodemark explain pod web-1
  nodemark explain pod coredns-1 -n kube-system -o json)",
      .options = {name,
                  {"-n,--namespace", "NS", "Its namespace; default: the context's", &options->ns},
                  files,
                  from,
                  output_option(options->output)},
      .run = [options](const Globals& globals) { return run_explain_pod(options, globals); }};
  return {.name = "explain",
          .summary = "Say why a node has its marks, or what taints do to a pod",
          .details = R"(Examples:
  nodemark explain node node-1
  nodemark explain pod web-1 -n shop)",
          .subcommands = {node, pod},
          .stray_word_follows = "node"};
}

}  // namespace nodemark::cli
