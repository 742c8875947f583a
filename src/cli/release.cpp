#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/pass.h"
#include "cli/terminal.h"
#include "control/presence.h"
#include "control/rules/stored_rules.h"
#include "kube/nodes.h"
#include "model/ledger.h"
#include "plan/planner.h"

namespace nodemark::cli {
namespace {

struct Arguments {
  std::vector<std::string> rules;
  Duration timeout = 10min;
  bool all = false, keep = false, dry_run = false;
};

// A rule is given by its source, or by its name alone where only one source has that name.
Result<Atom> resolve(const std::string& given, const std::set<Atom>& sources) {
  std::vector<std::string_view> all;
  std::vector<std::string_view> found;
  for (const Atom& source : sources) {
    if (to_lower(source) == to_lower(given)) return source;
    all.push_back(source);
    if (source.view().ends_with("/" + given)) found.push_back(source);
  }
  if (found.size() == 1) return found.front();
  if (found.size() > 1) return fail(cat(quote(given), " could be ", join(found, " or ")));
  const auto near = nearest(given, all);
  return fail(cat("no node has a mark of ", quote(given),
                  near ? cat("; did you mean ", *near, "?") : "; see: nodemark nodes"));
}

Result<std::set<Atom>> choose(const Arguments& arguments, std::set<Atom> held,
                              const StoredRules& stored) {
  if (arguments.all) return held;
  for (const StoredRule& rule : stored.rules) held.insert(rule.compiled.rule.source);
  std::set<Atom> chosen;
  for (const std::string& given : arguments.rules) {
    const Result<Atom> source = resolve(given, held);
    if (!source) return pass_on(source);
    chosen.insert(*source);
  }
  return chosen;
}

// Whoever received a notice would put its marks back, and the machine is still going.
std::set<Atom> notices_in_force(std::span<const Node> nodes, Time now) {
  std::set<Atom> sources;
  for (const Node& node : nodes) {
    for (const Notice& notice : read_notices(node).value_or(std::vector<Notice>())) {
      if (notice.in_force(node, now)) sources.insert(notice.source());
    }
  }
  return sources;
}

void print_changes(const RuleSet& rules, std::span<const Node> nodes) {
  std::vector<Row> rows{{"NODE", "MARK", "NOW", "AFTER", "RULE"}};
  std::size_t changed = 0;
  for (const Node& node : nodes) {
    const NodePlan plan = plan_node(rules, node, {wall_now(), PlanContext::Mode::kEndState});
    changed += plan.changes.empty() ? 0 : 1;
    for (const Change& change : plan.changes) {
      rows.push_back({node.name.str(), describe(change.key), shown(change.from), shown(change.to),
                      change.source.str()});
    }
  }
  print(cat(changed > 0 ? format_table(rows) : "", count_of(changed, "node"),
            " would change. Nothing was written.\n"));
}

// Leaves out, and reports, what cannot be released. Says whether nothing was left out.
bool leave_out_the_unreleasable(std::span<const Node> nodes, bool all, std::set<Atom>& sources) {
  bool complete = true;
  for (const Atom& source : notices_in_force(nodes, wall_now())) {
    if (sources.erase(source) == 0) continue;
    report_error(cat(source, " is in force; end it with: nodemark notify NODE KIND --cancel"));
    complete = false;
  }
  for (const Node& node : nodes) {
    const Result<Ledger> ledger = read_ledger(node);
    if (ledger) continue;
    report_warning(cat("node ", node.name, " is left as it is: ", ledger.error().message));
    complete = complete && !all;
  }
  return complete;
}

Task<int> run_release(const Globals& globals, std::shared_ptr<Arguments> arguments) {
  if (arguments->all != arguments->rules.empty()) {
    co_return report_error("name the rules to release, or give --all", kExitUsage);
  }
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  const kube::Collection every_node = kube::all_nodes();
  std::optional<Pass> pass;
  if (!arguments->dry_run)
    pass.emplace(**api, ReconcilerOptions{.mode = PlanContext::Mode::kUnbraked});
  Task<kube::Reply<std::vector<Node>>> listing =
      pass ? pass->nodes() : kube::list_nodes(**api, every_node);
  const auto nodes = co_await std::move(listing);
  if (!nodes) co_return report_error(nodes.error().message);
  const kube::Reply<StoredRules> stored = co_await list_stored_rules(**api);
  if (!stored) co_return report_error(stored.error().message);

  Result<std::set<Atom>> sources = choose(*arguments, ledger_sources(*nodes), *stored);
  if (!sources) co_return report_error(sources.error().message);
  const bool complete = leave_out_the_unreleasable(*nodes, arguments->all, *sources);
  std::vector<std::string> names;
  for (const Atom& source : *sources) {
    const StoredRule* rule = stored->find(source);
    if (rule == nullptr || !rule->valid() || rule->compiled.rule.dry_run) continue;
    names.push_back(source.str());
  }
  RuleSet rules({}, {.sources = *sources, .keep_marks = arguments->keep});
  if (!pass) {
    if (!names.empty()) report_warning(cat("a running controller would put back ", some_of(names)));
    print_changes(rules, *nodes);
    co_return complete ? kExitOk : kExitFailure;
  }

  Presence controller;
  if (!names.empty()) controller = co_await make_sure_of_controller(**api);
  if (controller.state == Presence::State::kUnknown) report_warning(describe(controller));
  if (controller.state == Presence::State::kAlive) {
    co_return report_error(
        cat("a controller is running, and would put the marks of ", some_of(names),
            " straight back; delete the rule, set its dryRun, or stop the controller"));
  }
  const int status = co_await pass->run(std::move(rules), arguments->timeout);
  co_return complete ? status : kExitFailure;
}

}  // namespace

Command release_command() {
  auto arguments = std::make_shared<Arguments>();
  return {.name = "release",
          .summary = "Take back what rules hold, going past the brake",
          .details = R"(Examples:
  nodemark release gpu --dry-run    See what taking back the rule "gpu" would change
  nodemark release NodeRule/gpu     Go ahead with a deleted rule's release that the brake holds
  nodemark release --all --keep     After uninstalling: leave the marks as the nodes' own

The marks of a rule with onRelease: Keep stay in any case.)",
          .options = {{"RULE", "", "A rule's name, or its source such as NodeRule/gpu or File/gpu",
                       &arguments->rules},
                      {"--all", "", "Every rule that any node's ledger names", &arguments->all},
                      {"--keep", "", "Leave the marks, but no gate, stand-in or cordon",
                       &arguments->keep},
                      {"--dry-run", "", "Show the changes, and write nothing", &arguments->dry_run},
                      {"--timeout", "DURATION", "How long to wait for evictions; default 10m",
                       &arguments->timeout}},
          .run = [arguments](const Globals& globals) { return run_release(globals, arguments); }};
}

}  // namespace nodemark::cli
