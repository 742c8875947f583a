#include "cli/plan.h"

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/findings.h"
#include "cli/plan_input.h"
#include "cli/plan_output.h"
#include "fleet/worst_case.h"

namespace nodemark::cli {
namespace {

constexpr std::string_view kFailures[] = {"changes",  "evictions",   "over-limit", "conflict",
                                          "no-match", "unused-rows", "lost-taints"};

struct PlanArguments {
  std::vector<std::string> files, from, fail_on, assume;
  std::vector<Assumption> assumptions;
  bool prune = false, recursive = false;
  std::string output = "text";
};

// Also reads --assume, and splits the lists of --fail-on.
Result<> check_usage(PlanArguments& arguments) {
  if (arguments.prune && arguments.files.empty()) return fail("--prune needs -f");
  if (std::ranges::count(arguments.files, "-") > 0 && std::ranges::count(arguments.from, "-") > 0) {
    return fail("only one of -f and --from can read standard input");
  }
  for (const std::string& text : arguments.assume) {
    const Result<Assumption> assumption = Assumption::parse(text);
    if (!assumption) return fail("--assume: " + assumption.error().message);
    arguments.assumptions.push_back(*assumption);
  }
  for (const std::string& list : std::exchange(arguments.fail_on, {})) {
    for (const std::string_view word : split(list, ',')) {
      if (std::ranges::count(kFailures, arguments.fail_on.emplace_back(trim(word))) > 0) continue;
      return fail(cat("--fail-on: ", quote(word), " is not known; ", suggest(word, kFailures)));
    }
  }
  return {};
}

// Those from the files or, with none, all.
std::vector<const Rule*> judged_rules(const Proposal& proposal) {
  std::vector<const Rule*> rules;
  for (const Rule& rule : proposal.rules.rules()) {
    if (proposal.given.empty() || proposal.given.contains(rule.source)) rules.push_back(&rule);
  }
  return rules;
}

// One that only changes its effect still keeps pods off.
bool loses_a_taint(const NodePreview& node) {
  const auto repels = [](const Change& change) {
    return change.key.kind == MarkKind::kTaint && closes(change.key);
  };
  return std::ranges::any_of(node.changes, [&](const Change& lost) {
    return repels(lost) && !lost.to && std::ranges::none_of(node.changes, [&](const Change& other) {
             return repels(other) && other.to && other.key.name == lost.key.name;
           });
  });
}

// Which of kFailures the plan has.
std::set<std::string_view> failures_in(const Preview& plan, std::span<const Rule* const> judged) {
  std::set<std::string_view> found;
  if (!plan.nodes.empty()) found.insert("changes");
  for (const NodePreview& node : plan.nodes) {
    if (!node.evictions.empty()) found.insert("evictions");
    if (node.over_limit) found.insert("over-limit");
    if (loses_a_taint(node)) found.insert("lost-taints");
  }
  for (const auto& [source, rule] : plan.rules) {
    if (rule.status.reason == RuleStatus::Reason::kOverLimit) found.insert("over-limit");
    if (has_conflict(rule)) found.insert("conflict");
  }
  for (const Rule* rule : judged) {
    const Tally& tally = plan.rules.at(rule->source).tally;
    if (tally.matched == 0 && !rule->has_expired(wall_now())) found.insert("no-match");
    if (!tally.unused_rows.empty()) found.insert("unused-rows");
  }
  return found;
}

std::vector<std::string> blind_spots(const Snapshot& snapshot, const Preview& plan) {
  if (!snapshot.has_pods) {
    return {
        "the snapshot has no pods, so this plan cannot tell which would go, nor whether the "
        "brake would hold a rule for their sake"};
  }
  const Cluster& cluster = snapshot.cluster;
  const auto relabels = [](const NodePreview& node) {
    return std::ranges::any_of(
        node.changes, [](const Change& change) { return change.key.kind == MarkKind::kLabel; });
  };
  if (cluster.daemon_sets.empty() && std::ranges::any_of(cluster.pods, &Pod::of_daemon_set) &&
      std::ranges::any_of(plan.nodes, relabels)) {
    return {
        "there are DaemonSet pods but no DaemonSets, so this plan cannot tell which of those "
        "pods a change of labels would end"};
  }
  return {};
}

// A node at a time, since a whole fleet as one value would take more memory than the planning.
void print_json(const Preview& plan) {
  std::string_view lead = "\n    ";
  print("{\n  \"nodes\": [");
  for (const NodePreview& node : plan.nodes) {
    const std::string text = format_json(node_as_json(node));
    print(cat(std::exchange(lead, ",\n    "), join(split(trim(text), '\n'), "\n    ")));
  }
  print(plan.nodes.empty() ? "]" : "\n  ]");
  if (const json::value turns = turns_as_json(plan); !turns.get_array().empty())
    print(cat(",\n  \"turns\": ", join(split(trim(format_json(turns)), '\n'), "\n  ")));
  print("\n}\n");
}

using WorstCases = std::map<Atom, WorstCase>;

WorstCases worst_cases(const Preview& plan, const Proposal& proposal, const Cluster& cluster) {
  WorstCases all;
  for (const Rule* rule : judged_rules(proposal)) {
    if (auto worst = find_worst_case(*rule, proposal.rules, plan.rules.at(rule->source), cluster))
      all.emplace(rule->source, std::move(*worst));
  }
  return all;
}

// Each with its label.
std::vector<std::string> remarks_on(const Preview& plan, const Proposal& proposal,
                                    const Snapshot& snapshot, const WorstCases& dormant) {
  const Cluster& cluster = snapshot.cluster;
  const std::vector<const Rule*> judged = judged_rules(proposal);
  std::vector<std::string> remarks;
  const auto add = [&](std::string_view label, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) remarks.push_back(cat(label, ": ", line));
  };
  add("warning", proposal.warnings);
  add("warning", describe_rules(plan, proposal.rules));
  add("warning", describe_idle_templates(judged, plan, cluster));
  add("warning", describe_risks(plan, cluster));
  for (const Node& node : cluster.nodes) add("warning", describe_obstacles(node, wall_now()));
  add("warning", blind_spots(snapshot, plan));
  for (const auto& [source, worst] : dormant) {
    add("dormant", {cat(source, ": ", worst.description)});
    if (worst.flaw) add("warning", {cat(source, ": Invalid once it is triggered: ", *worst.flaw)});
  }
  add("note", autoscaler_advice(plan, proposal.rules, cluster));
  return remarks;
}

void print_plan(const Preview& plan, const std::string& summary,
                std::span<const std::string> remarks, std::string_view format) {
  if (format == "markdown") return print(plan_as_markdown(plan, summary, remarks));
  std::FILE* const for_people = format == "json" ? stderr : stdout;
  const Palette paint = Palette::of(for_people);
  format == "json" ? print_json(plan) : print(describe_changes(plan, paint));
  std::string text;
  for (const std::string_view line : remarks) {
    const std::size_t label = line.find(' ');
    text += cat(paint(Colour::kYellow, line.substr(0, label)), printable(line.substr(label)), "\n");
  }
  print(text, for_people);
  if (format != "json") print(paint(Colour::kBold, summary) + "\n");
}

std::vector<std::string> invalid_rules(const Preview& plan, const Proposal& proposal,
                                       const Snapshot& snapshot, const WorstCases& dormant) {
  std::vector<std::string> sources;
  for (const Rule* rule : judged_rules(proposal)) {
    const auto worst = dormant.find(rule->source);
    const RulePreview& planned = plan.rules.at(rule->source);
    if (planned.status.reason == RuleStatus::Reason::kInvalid ||
        planned.tally.found(Concern::Kind::kInvalid).count > 0 ||
        (worst != dormant.end() && worst->second.flaw))
      sources.push_back(rule->source.str());
  }
  for (const StoredRule& stored : snapshot.stored.rules) {
    if (proposal.given.empty() && !stored.valid())
      sources.push_back(stored.compiled.rule.source.str());
  }
  return sources;
}

int plan_snapshot(const PlanArguments& arguments, const RuleFiles& files, Snapshot& snapshot) {
  const Proposal proposal = propose(files.rules, snapshot, arguments.prune);
  Cluster& cluster = snapshot.cluster;
  cluster.memory = proposal.memory;
  cluster.node_budgets = propose_budgets(files.budgets, snapshot.node_budgets);
  for (const Assumption& assumption : arguments.assumptions) {
    const Result<> assumed = assume(assumption, proposal.rules, cluster.nodes, wall_now());
    if (!assumed) return report_error("--assume: " + assumed.error().message);
  }
  const Preview plan = preview(proposal.rules, cluster, wall_now());
  const WorstCases dormant = worst_cases(plan, proposal, cluster);
  std::string summary = summarise(plan, cluster, snapshot.has_pods);
  if (!dormant.empty())
    summary += cat(" ", count_of(dormant.size(), "dormant rule"), " may act later.");
  print_plan(plan, summary, remarks_on(plan, proposal, snapshot, dormant), arguments.output);

  if (const std::vector<std::string> invalid = invalid_rules(plan, proposal, snapshot, dormant);
      !invalid.empty())
    return report_error(cat(some_of(invalid), " would be Invalid"));
  std::set<std::string_view> found = failures_in(plan, judged_rules(proposal));
  std::erase_if(found, [&](auto name) { return std::ranges::count(arguments.fail_on, name) == 0; });
  if (found.empty()) return kExitOk;
  return report_error(cat("--fail-on found ", join(found, ", ")), kExitFound);
}

Task<int> plan_cluster(const PlanArguments& arguments, const RuleFiles& files,
                       const Globals& globals) {
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  Result<Snapshot> live = co_await take_snapshot(**api);
  co_return live ? plan_snapshot(arguments, files, *live) : report_error(live.error().message);
}

Task<int> run_plan(std::shared_ptr<PlanArguments> arguments, const Globals& globals) {
  if (const Result<> usage = check_usage(*arguments); !usage) {
    co_return report_error(usage.error().message, kExitUsage);
  }
  const RuleFiles files = read_rule_files(arguments->files, arguments->recursive);
  const bool valid = report_findings(files);
  if (!arguments->from.empty()) {
    Snapshot snapshot = read_snapshot(arguments->from);
    co_return report_findings(snapshot) && valid ? plan_snapshot(*arguments, files, snapshot)
                                                 : kExitFailure;
  }
  if (!valid) co_return kExitFailure;
  co_return co_await plan_cluster(*arguments, files, globals);
}

}  // namespace

Task<int> show_plan(const RuleFiles& files, const Globals& globals) {
  const PlanArguments defaults;
  co_return co_await plan_cluster(defaults, files, globals);
}

Command plan_command() {
  const auto arguments = std::make_shared<PlanArguments>();
  return {
      .name = "plan",
      .summary = "Show what rules would change and which pods would go, writing nothing",
      .details = R"(Examples:
  nodemark plan -f rules.yaml
  nodemark plan -f rules/ -R --prune -o markdown --fail-on evictions,over-limit,no-match
  nodemark plan -f quarantine.yaml --assume condition=KernelDeadlock
  kubectl get nodes,pods,daemonsets,poddisruptionbudgets,noderules,nodebudgets -A -o json > snapshot.json
  nodemark plan -f rules.yaml --from snapshot.json -o json

Exit status: 0 on success, 1 on failure, bad input or a rule that would be Invalid, 2 on wrong usage,
3 for --fail-on.)",
      .options =
          {{"-f,--filename", "FILE",
            "Rules in place of the cluster's of the same name: a file, a folder or -",
            &arguments->files},
           {"--prune", "", "Take them in place of all the cluster's rules", &arguments->prune},
           {"--from", "SNAPSHOT", "Read what `kubectl get` saved, in place of a cluster",
            &arguments->from},
           recursive_option(arguments->recursive),
           {"--assume", "CAUSE",
            "Take condition=TYPE, taint=KEY or notice=KIND to hold wherever a rule tests for it",
            &arguments->assume},
           {"-o,--output",
            "FORMAT",
            "How to print the result",
            &arguments->output,
            {"text", "json", "markdown"}},
           {"--fail-on", "LIST", cat("Exit 3 on any of: ", join(kFailures, ",")),
            &arguments->fail_on}},
      .stray_word_follows = "-f",
      .run = [arguments](const Globals& globals) { return run_plan(arguments, globals); }};
}

}  // namespace nodemark::cli
