#include "kube/nodes.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/explanations.h"
#include "cli/terminal.h"
#include "control/rules/stored_rules.h"
#include "fleet/preview.h"
#include "kube/pods.h"

namespace nodemark::cli {
namespace {

using Sentences = std::vector<std::string>;

struct NodesOptions {
  std::string selector, output = "text";
  bool each = false;
};

std::set<Atom> nodes_held_by(std::span<const Node> nodes, const Releases& deleted) {
  const auto is_deleted = [&](const Atom& source) { return deleted.cover(source); };
  std::set<Atom> names;
  for (const Node& node : nodes) {
    if (std::ranges::any_of(ledger_sources(std::span(&node, 1)), is_deleted)) {
      names.insert(node.name);
    }
  }
  return names;
}

// What stands in the way of each deleted rule that still holds some of the `shown` nodes. Pods are
// read only if there is such a rule.
Task<kube::Reply<Sentences>> unfinished_releases(kube::Api& api, const StoredRules& stored,
                                                 const std::vector<Node>& shown,
                                                 bool shown_is_all) {
  const Releases deleted = stored.deleted(shown);
  if (deleted.sources.empty()) co_return Sentences();

  kube::Reply<std::vector<Node>> nodes = shown;
  const kube::Collection every_node = kube::all_nodes();
  if (!shown_is_all) nodes = co_await kube::list_nodes(api, every_node);
  if (!nodes) co_return pass_on(nodes);
  const auto held = nodes_held_by(*nodes, deleted);
  const std::function<bool(const Pod&)> on_held = [&](const Pod& p) {
    return held.contains(p.node);
  };
  auto pods = co_await kube::list_pods_on(api, held, on_held);
  if (!pods) co_return pass_on(pods);
  auto daemon_sets = co_await kube::list_daemon_sets(api);
  if (!daemon_sets) co_return pass_on(daemon_sets);

  const Cluster cluster{std::move(*nodes), std::move(*pods), std::move(*daemon_sets)};
  const RuleSet rules = stored.rule_set(cluster.nodes);
  Sentences sentences;
  for (const auto& [source, rule] : preview(rules, cluster, wall_now()).rules) {
    if (!deleted.cover(source)) continue;
    const bool braked = rule.status.reason == RuleStatus::Reason::kOverLimit;
    sentences.push_back(cat(source, " is deleted, ",
                            braked ? "but the brake holds its release: " : "and being released: ",
                            rule.status.message));
  }
  co_return sentences;
}

Task<int> run_nodes(std::shared_ptr<const NodesOptions> options, const Globals& globals) {
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  const kube::Collection selected = kube::all_nodes(options->selector);
  const auto nodes = co_await kube::list_nodes(**api, selected);
  if (!nodes) co_return report_error(nodes.error().message);
  const kube::Reply<StoredRules> listed = co_await list_stored_rules(**api);
  const StoredRules stored = listed.value_or(StoredRules());
  auto warnings = co_await unfinished_releases(**api, stored, *nodes, options->selector.empty());
  if (!listed) warnings = Sentences{cat("the rules are left out: ", listed.error().message)};
  if (!warnings) {
    warnings = Sentences{cat("cannot check on deleted rules: ", warnings.error().message)};
  }
  const json::value survey = survey_nodes(stored.rule_set(*nodes), *nodes, *warnings, wall_now());
  print(options->output == "json" ? format_json(survey) : describe_survey(survey, options->each));
  co_return kExitOk;
}

}  // namespace

Command nodes_command() {
  const auto options = std::make_shared<NodesOptions>();
  return {
      .name = "nodes",
      .summary = "Show the taints of the nodes, and the rules that hold them",
      .details =
          R"(Also says when the brake holds the release of a deleted rule, or a ledger is unreadable.

Examples:
  nodemark nodes
  nodemark nodes -l pool=gpu -o json)",
      .options = {{"-l,--selector", "SELECTOR", "The nodes with these labels", &options->selector},
                  {"--each", "", "List every node, even those that are alike", &options->each},
                  output_option(options->output)},
      .run = [options](const Globals& globals) { return run_nodes(options, globals); }};
}

}  // namespace nodemark::cli
