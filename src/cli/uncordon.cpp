#include "base/text.h"
#include "cli/commands.h"
#include "cli/holds.h"
#include "cli/on_call.h"
#include "cli/terminal.h"
#include "kube/nodes.h"
#include "model/ledger.h"

namespace nodemark::cli {
namespace {

std::vector<Atom> others_held(const StoredRule& rule, const std::vector<Atom>& nodes) {
  std::vector<Atom> rest = nodes_held_by_hand(rule);
  std::erase_if(rest, [&](const Atom& name) { return std::ranges::count(nodes, name) > 0; });
  return rest;
}

// A rule that is deleted keeps its marks for a while, in case it was renamed. One that has expired
// does not.
json::object without(const std::vector<Atom>& nodes, const StoredRule& rule) {
  const std::vector<Atom> rest = others_held(rule, nodes);
  json::object patch;
  if (rest == nodes_held_by_hand(rule)) return patch;
  if (rest.empty()) {
    object_at(patch, "spec")["expires"] = format_time(rule.compiled.rule.birth.time);
  } else {
    object_at(patch, "spec")["nodes"] = selector_for(rest);
  }
  return patch;
}

std::string why_cordoned(const Node& node, const std::set<Atom>& ended) {
  const Result<Ledger> ledger = read_ledger(node);
  if (!ledger)
    return cat("someone unknown: ", ledger.error().message, "; see: nodemark explain node ",
               node.name);
  const Holding* cordon = ledger->find(MarkKey::cordon());
  if (cordon == nullptr)
    return cat("someone other than nodemark; to lift that: kubectl uncordon ", node.name);
  std::vector<std::string> causes;
  for (const Claim& claim : cordon->claims) {
    const Atom& source = claim.source;
    std::string advice = "edit or delete that rule";
    if (ledger->progress_of(source).turn)
      advice = cat("to end its turn: nodemark done ", node.name);
    if (is_notice_source(source))
      advice = cat("to end it: nodemark notify ", node.name, " KIND --cancel");
    if (kind_of(source) == SourceKind::kFile || ended.contains(source))
      advice = cat("to take it back: nodemark release ", source);
    causes.push_back(cat(source, " (", advice, ")"));
  }
  return join(causes, " and ");
}

// A rule that is deleted while a ledger names it looks like one whose release is stuck. So the end
// of the wait for its evicted pods is worth a few seconds too.
bool is_worth_a_wait(const Node& node, const std::set<Atom>& sources, Duration waited) {
  const Result<Ledger> ledger = read_ledger(node);
  return ledger && std::ranges::any_of(sources, [&](const Atom& source) {
           return ledger->claim(MarkKey::cordon(), source) != nullptr
                      ? waited < 20s
                      : ledger->progress.contains(source) && waited < 3s;
         });
}

Task<kube::Reply<Node>> await_release(kube::Api& api, Atom name, const std::set<Atom>& ended,
                                      SteadyTime began) {
  for (;;) {
    kube::Reply<Node> node = co_await kube::get_node(api, name);
    const auto waited = std::chrono::floor<Duration>(steady_now() - began);
    if (!node || !is_worth_a_wait(*node, ended, waited)) co_return node;
    co_await sleep_for(50ms);
  }
}

Task<int> run_uncordon(const Globals& globals, std::shared_ptr<std::vector<std::string>> given) {
  const Result<std::vector<Atom>> names = node_names(*given);
  if (!names) co_return report_error(names.error().message, kExitUsage);
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  const std::function<json::object(const StoredRule&)> patch_for = std::bind_front(without, *names);
  const kube::Reply<std::vector<StoredRule>> holds = co_await edit_rules(**api, patch_for);
  if (!holds) co_return report_error(holds.error().message);
  std::set<Atom> ended;
  for (const StoredRule& hold : *holds) ended.insert(hold.compiled.rule.source);
  const bool watched = co_await check_controller(**api, "cordons stay until one is");
  const SteadyTime began = steady_now();
  const std::set<Atom> awaited = watched ? ended : std::set<Atom>();
  int status = kExitOk;
  for (const Atom& name : *names) {
    const kube::Reply<Node> node = co_await await_release(**api, name, awaited, began);
    if (!node) {
      status = report_error(node.error().message);
    } else if (node->unschedulable) {
      status =
          report_error(cat("node ", name, " is still cordoned, by ", why_cordoned(*node, ended)));
    } else {
      print(cat("node/", name, " uncordoned\n"));
    }
  }
  for (const StoredRule& hold : *holds) {
    if (!others_held(hold, *names).empty()) continue;
    // An interrupted run may have ended it already, and then the patch has changed nothing.
    const Rule& rule = hold.compiled.rule;
    const std::int64_t generation = hold.generation + (rule.expires == rule.birth.time ? 0 : 1);
    const kube::Reply<> deleted = co_await delete_rule(**api, hold.address, generation);
    if (!deleted) report_warning(deleted.error().message);
  }
  co_return status;
}

}  // namespace

Command uncordon_command() {
  const auto nodes = std::make_shared<std::vector<std::string>>();
  return {
      .name = "uncordon",
      .summary = "End what `drain` or `cordon` began, or say who else holds the nodes",
      .details = R"(Examples:
  nodemark uncordon n1

Exit status: 0 if none of the nodes is cordoned any more, 1 otherwise.)",
      .options = {{.names = "NODE", .help = "The nodes", .target = nodes.get(), .required = true}},
      .run = [nodes](const Globals& globals) { return run_uncordon(globals, nodes); }};
}

}  // namespace nodemark::cli
