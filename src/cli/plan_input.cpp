#include "cli/plan_input.h"

#include <algorithm>

#include "base/text.h"
#include "cli/holds.h"
#include "kube/nodes.h"
#include "kube/pods.h"
#include "model/ledger.h"

namespace nodemark::cli {
namespace {

template <typename T>
Result<> keep(kube::Reply<T> listed, T& in) {
  if (!listed) return fail(listed.error().message);
  in = std::move(*listed);
  return {};
}

void warn_of_namespace(const FileRule& given, std::vector<std::string>& warnings) {
  const std::optional<RuleAddress> address = RuleAddress::of(given.rule.source);
  const std::vector<std::string> obeyed = default_nodelabeler_namespaces("default");
  if (!address || !address->kind->namespaced) return;
  if (std::ranges::count(obeyed, address->id.ns.view()) > 0) return;
  warnings.push_back(cat(given.rule.source, " is obeyed only if ", address->id.ns,
                         " is the controller's namespace, or among its --nodelabeler-namespaces"));
}

}  // namespace

Task<Result<Snapshot>> take_snapshot(kube::Api& api) {
  Snapshot snapshot{.has_pods = true};
  Cluster& cluster = snapshot.cluster;
  const kube::Collection nodes = kube::all_nodes(), pods = kube::all_pods();
  const std::function<bool(const Pod&)> every_pod;
  // Nodes come before rules, so a rule that a ledger names and the list lacks is truly gone.
  Result<> read = keep(co_await kube::list_nodes(api, nodes), cluster.nodes);
  if (read) read = keep(co_await list_stored_rules(api), snapshot.stored);
  if (read) {
    kube::Reply<StoredBudgets> budgets = co_await list_stored_budgets(api);
    // Without them the plan can only show more disruption than there would be.
    if (!budgets && budgets.error().code == 403) {
      snapshot.unread_budgets = budgets.error().message;
    } else {
      read = keep(std::move(budgets), snapshot.node_budgets);
    }
  }
  if (read) read = keep(co_await kube::list_daemon_sets(api), cluster.daemon_sets);
  if (read) read = keep(co_await kube::list_pod_budgets(api), cluster.budgets);
  if (read) read = keep(co_await kube::list_pods(api, pods, every_pod), cluster.pods);
  if (!read) co_return pass_on(read);
  co_return snapshot;
}

NodeBudgets propose_budgets(std::span<const NodeBudget> given, StoredBudgets stored) {
  for (const NodeBudget& budget : given) stored[budget.name] = {.compiled = {budget}};
  return budgets_of(stored);
}

Proposal propose(std::span<const FileRule> given, const Snapshot& snapshot, bool prune) {
  Proposal proposal{.memory = snapshot.stored.remembered(wall_now())};
  if (!snapshot.unread_budgets.empty())
    proposal.warnings.push_back("NodeBudgets are left out: " + snapshot.unread_budgets);
  const std::set<Atom> in_ledgers = ledger_sources(snapshot.cluster.nodes);
  std::vector<Rule> rules;
  for (const FileRule& file : given) {
    Rule& rule = rules.emplace_back(file.rule);
    const StoredRule* stored = snapshot.stored.find(rule.source);
    const Atom applied = cat("File/", file.name);
    // The server keeps an edited rule's creationTimestamp, and ignores that of a new one.
    rule.birth = stored != nullptr ? stored->compiled.rule.birth : Rule().birth;
    // A rule that is as the cluster has it keeps its hold.
    if (stored != nullptr && stored->spec_hash == hash_of_spec(file.object)) {
      rule.edited = stored->compiled.rule.edited;
    } else {
      proposal.memory.erase(rule.source);
    }
    if (stored == nullptr && in_ledgers.contains(applied) && !proposal.given.contains(applied)) {
      rule.source = applied;
    } else if (stored == nullptr || !stored->valid()) {
      warn_of_namespace(file, proposal.warnings);
    }
    proposal.given.insert(rule.source);
  }
  Releases releases = snapshot.stored.deleted(snapshot.cluster.nodes);
  // No file has the rules that `drain` and `cordon` make, so no merge deletes them.
  const auto is_pruned = [&](const Atom& source) {
    const StoredRule* stored = snapshot.stored.find(source);
    return prune && (stored == nullptr || nodes_held_by_hand(*stored).empty());
  };
  for (const Atom& source : in_ledgers) {
    if (is_stored_source(source) && is_pruned(source)) releases.sources.insert(source);
  }
  for (const StoredRule& stored : snapshot.stored.rules) {
    const auto& [rule, problems, ignored] = stored.compiled;
    if (is_pruned(rule.source) || proposal.given.contains(rule.source)) continue;
    if (stored.valid()) {
      rules.push_back(rule);
    } else {
      proposal.warnings.push_back(
          cat(rule.source, ": Invalid, so its marks stay: ", to_string(problems.front())));
    }
  }
  for (const Atom& source : proposal.given) releases.sources.erase(source);
  proposal.rules = RuleSet(std::move(rules), std::move(releases));
  return proposal;
}

}  // namespace nodemark::cli
