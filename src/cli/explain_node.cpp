#include <algorithm>
#include <set>

#include "base/text.h"
#include "cli/explanations.h"
#include "cli/plan_output.h"
#include "cli/report_table.h"
#include "model/keys.h"
#include "plan/select.h"
#include "plan/turn.h"

namespace nodemark::cli {
namespace {

// What there is to say of a mark besides who holds it.
std::vector<std::string> notes_on(const MarkKey& key, const Holding& holding,
                                  const MarkValue& value) {
  std::vector<std::string> notes;
  const Claim& winner = holding.winner();
  if (winner.role == Claim::Role::kGate) notes.emplace_back("a closed gate");
  if (winner.role == Claim::Role::kStep)
    notes.emplace_back(key.name == kBootAnnotation ? "the boot that a gate last saw"
                                                   : "a step of a disruption");
  if (!winner.value && !value) notes.emplace_back("kept off the node");
  if (holding.was) notes.push_back(cat("was ", shown(holding.was)));
  for (const Claim& claim : holding.claims) {
    if (claim.value != value) notes.push_back(cat(claim.source, " wants ", shown(claim.value)));
  }
  return notes;
}

json::array explain_marks(const Node& node, const Ledger& ledger, Holders holders) {
  std::set<MarkKey> keys;
  for (const auto& [key, sources] : holders) keys.insert(key);
  for (const auto& [key, holding] : ledger.marks) keys.insert(key);
  for (const Taint& taint : node.taints) keys.insert(MarkKey::taint(taint.key, taint.effect));
  if (node.unschedulable) keys.insert(MarkKey::cordon());
  json::array marks;
  for (const MarkKey& key : keys) {
    const MarkValue value = get_mark(node, key);
    const Holding* holding = ledger.find(key);
    json::object mark{{"kind", to_string(key.kind)},
                      {"key", to_string(key)},
                      {"value", text_or_null(value)},
                      {"heldBy", text_list(holders[key])},
                      {"was", nullptr},
                      {"notes", json::array()}};
    if (holding != nullptr) {
      mark["was"] = text_or_null(holding->was);
      mark["notes"] = text_list(notes_on(key, *holding, value));
    } else if (!holders[key].empty()) {
      mark["notes"] = json::array{"the node's own, so a release leaves it"};
    }
    marks.push_back(std::move(mark));
  }
  return marks;
}

std::string why_selected(const NodeSelector& selector, const Node& node) {
  std::vector<std::string> causes;
  for (const auto& [key, value] : selector.labels) {
    causes.push_back(cat("label ", key, " is ", quote(value)));
  }
  for (const Term& term : selector.terms.value_or(std::vector<Term>())) {
    if (!matches({.terms = std::vector<Term>{term}}, node)) continue;
    for (const Requirement& requirement : term)
      causes.push_back(to_string(requirement, kValuesShown));
    break;
  }
  const auto fits = [&](const Pattern& pattern) { return pattern.matches(node.name); };
  if (const auto name = std::ranges::find_if(selector.names, fits); name != selector.names.end()) {
    causes.push_back(cat("the name fits ", quote(name->expression())));
  }
  if (!causes.empty()) return join(causes, " and ");
  return selector.terms ? "its terms hold" : "it selects every node";
}

std::string why_in_force(const Rule& rule, const NodePlan& plan, const Ledger& ledger) {
  const Progress& progress = ledger.progress_of(rule.source);
  std::string why = why_selected(rule.nodes, plan.after);
  if (rule.table) why += cat("; its row is ", quote(rule.table->key_of(plan.after)));
  if (progress.clear_at) {
    why += cat("; its cause has gone, and it ends at ", format_time(*progress.clear_at));
  } else if (rule.when) {
    why += "; `when` holds";
  }
  if (rule.pick) why += "; the node is picked";
  if (progress.moves_pods())
    why += cat("; evicting since ", format_time(progress.since.value_or(Time())));
  if (progress.phase == Phase::kDrained) why += "; drained";
  if (progress.turn) {
    why += cat("; its turn waits for ", describe_turn(plan.after, ledger, rule.source, &rule));
  } else if (progress.awaits_placement())
    why += cat("; waits for the evicted pods of ", to_string(progress.displaced.front().owner),
               " to be placed");
  if (progress.gate_opened) why += "; its gate has opened";
  return why;
}

std::string why_unknown(const Atom& source, const KnownRules& known) {
  if (known.rules.releases().cover(source))
    return "it is deleted, and its release is still to come";
  if (is_stored_source(source)) return "it could not be read, so its marks stay as they are";
  if (is_notice_source(source)) return "it carries out a notice";
  return "it is not stored in the cluster: the agent or `nodemark apply` has it";
}

json::array explain_rules(const KnownRules& known, const NodePlan& plan, const Ledger& ledger,
                          Time now) {
  std::map<Atom, json::object> entries;
  const auto add = [&](const Atom& source, const json::value& selected, const json::value& in_force,
                       const std::string& why) {
    entries.emplace(
        source,
        json::object{
            {"rule", source.view()}, {"matches", selected}, {"inForce", in_force}, {"why", why}});
  };
  for (const Rule& rule : known.rules.rules()) {
    const Outcome* outcome = plan.report.outcome(rule.source);
    const std::optional<std::string> why_not = why_not_in_force(rule, plan, now);
    add(rule.source, outcome != nullptr && outcome->selected, !why_not,
        why_not ? *why_not : why_in_force(rule, plan, ledger));
  }
  for (const auto& [source, problem] : known.invalid) {
    add(source, nullptr, false, cat("it is invalid, so its marks stay as they are: ", problem));
  }
  for (const Atom& source : ledger.sources()) {
    add(source, nullptr, nullptr, why_unknown(source, known));
  }
  json::array rules;
  for (auto& [source, entry] : entries) rules.push_back(std::move(entry));
  return rules;
}

json::array explain_gates(const Report& report, const Ledger& ledger) {
  json::array gates;
  for (const ClosedGate& gate : report.gates) {
    gates.push_back(
        json::object{{"rule", gate.source.view()},
                     {"since", time_or_null(ledger.progress_of(gate.source).gated_since)},
                     {"timedOut", gate.timed_out},
                     {"waitsFor", text_list(gate.waits_for)}});
  }
  return gates;
}

json::array explain_notices(std::span<const Notice> notices, const Node& node, Time now) {
  json::array entries;
  for (const Notice& notice : notices) {
    std::string state = notice.done ? "done" : "in force";
    if (notice.obstacle != Obstacle()) state = to_string(notice.obstacle.kind);
    if (!notice.in_force(node, now)) state = notice.over(node, now) ? "over" : "announced";
    entries.push_back(json::object{{"kind", to_string(notice.kind)},
                                   {"source", notice.source().view()},
                                   {"state", state},
                                   {"from", format_time(notice.from)},
                                   {"at", time_or_null(notice.at)},
                                   {"description", notice.description}});
  }
  return entries;
}

std::vector<std::string> warnings_of(const Report& report, const KnownRules& known) {
  std::vector<std::string> warnings;
  std::set<std::string_view> said_of_node;
  for (const Concern& concern : report.concerns) {
    if (concern.source.empty()) {
      said_of_node.insert(concern.message);
      warnings.push_back(concern.message);
    } else if (!said_of_node.contains(concern.message)) {
      warnings.push_back(cat(concern.source, ": ", concern.message));
    }
  }
  for (const DisruptionRequest& request : report.requests) {
    const auto posted = known.not_ready.find(request.source);
    warnings.push_back(cat(request.source,
                           request.needs_turn ? ": the node waits for its turn"
                                              : ": its disruptive changes wait for the brake",
                           posted != known.not_ready.end() ? ": " + posted->second : ""));
  }
  return warnings;
}

// A cluster may have thousands of rules that are for other nodes.
std::string describe_rule_list(JsonView rules) {
  constexpr std::size_t kMostMisses = 10;
  json::array shown;
  std::size_t misses = 0;
  for (const JsonView rule : rules.items()) {
    const bool is_miss = rule["matches"] && !rule["matches"].is_true();
    if (!is_miss || ++misses <= kMostMisses) shown.push_back(*rule.value());
  }
  const json::value list = std::move(shown);
  return cat(
      table_section(
          "Rules", list,
          {{"RULE", "rule"}, {"MATCHES", "matches"}, {"IN FORCE", "inForce"}, {"WHY", "why"}}),
      misses > kMostMisses
          ? cat("  and ", misses - kMostMisses, " more that do not match; -o json lists them\n")
          : "");
}

}  // namespace

json::value explain_node(const Node& node, const KnownRules& known, const NodePlan& plan,
                         Time now) {
  const Ledger ledger = plan.ledger_before.value_or(Ledger());
  const Result<std::vector<Notice>> notices = read_notices(node);
  std::vector<std::string> warnings = warnings_of(plan.report, known);
  if (!notices) warnings.push_back(notices.error().message);
  if (node.annotations.get(kDrainedAnnotation) == "false")
    warnings.emplace_back("its drain has failed: pods were left at the deadline");
  std::ranges::move(describe_obstacles(node, now), std::back_inserter(warnings));
  json::array changes;
  for (const Change& change : plan.changes) changes.push_back(change_as_json(change));
  return json::object{
      {"name", node.name.view()},
      {"status", node_status(node)},
      {"marks", explain_marks(node, ledger, holders_of(known.rules, node, plan))},
      {"rules", explain_rules(known, plan, ledger, now)},
      {"gates", explain_gates(plan.report, ledger)},
      {"notices", explain_notices(notices.value_or(std::vector<Notice>()), node, now)},
      {"changes", std::move(changes)},
      {"warnings", text_list(warnings)}};
}

std::string describe_node(JsonView explanation) {
  const std::string body =
      cat(table_section("Marks", explanation["marks"],
                        {{"KIND", "kind"},
                         {"KEY", "key"},
                         {"VALUE", "value"},
                         {"HELD BY", "heldBy"},
                         {"NOTES", "notes"}}),
          describe_rule_list(explanation["rules"]),
          table_section("Closed gates", explanation["gates"],
                        {{"RULE", "rule"}, {"SINCE", "since"}, {"WAITS FOR", "waitsFor"}}),
          table_section("Notices", explanation["notices"],
                        {{"KIND", "kind"},
                         {"STATE", "state"},
                         {"DUE", "at"},
                         {"SOURCE", "source"},
                         {"DESCRIPTION", "description"}}),
          table_section(
              "Changes still to be written", explanation["changes"],
              {{"KIND", "kind"}, {"KEY", "key"}, {"FROM", "from"}, {"TO", "to"}, {"RULE", "rule"}}),
          list_section("Needs attention", explanation["warnings"]));
  return cat("Node ", printable(explanation["name"].text()), " is ", explanation["status"].text(),
             ".\n", body.empty() ? "It has no taints, and there are no rules.\n" : body);
}

}  // namespace nodemark::cli
