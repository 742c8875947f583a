#include "cli/plan_output.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "cli/report_table.h"
#include "fleet/messages.h"
#include "model/keys.h"
#include "plan/tolerate.h"

namespace nodemark::cli {
namespace {

constexpr std::size_t kNamesShown = 10;

// As kubectl's label, annotate and taint take it.
std::string mark_text(const MarkKey& key, const Atom& value) {
  switch (key.kind) {
    case MarkKind::kCordon:
      return "cordon";
    case MarkKind::kTaint:
      return cat("taint ", to_string(Taint{key.name, value, key.effect}));
    case MarkKind::kLabel:
      return cat("label ", key.name, "=", value);
    default:
      return cat("annotation ", key.name, "=", quote(value));
  }
}

std::string change_line(const Change& change, const Palette& paint) {
  const Atom before = change.from.value_or("");
  std::string text = printable(mark_text(change.key, change.to.value_or(before)));
  if (!change.to) {
    text = paint(Colour::kRed, cat("- ", text));
  } else if (change.from) {
    text = paint(Colour::kYellow, cat("~ ", text, " (was ", quote(before), ")"));
  } else {
    text = paint(Colour::kGreen, cat("+ ", text));
  }
  return cat("  ", text, "  ", paint(Colour::kDim, printable(change.source)), "\n");
}

std::string describe_groups(const Preview& preview, const Palette& paint) {
  std::string out;
  for (const auto& [lines, names] : group_changes(preview, paint)) {
    const std::string heading =
        cat(count_of(names.size(), "node"), ": ", some_of(names, kNamesShown));
    out += cat(paint(Colour::kBold, heading), "\n", lines, "\n");
  }
  return out;
}

// `rows` starts with the headings.
std::string section(std::string_view title, const std::vector<Row>& rows, const Palette& paint) {
  if (rows.size() == 1) return {};
  return cat(paint(Colour::kBold, title), "\n", format_table(rows, "  "), "\n");
}

std::string describe_pods(const Preview& preview, const Palette& paint) {
  std::vector<Row> going{{"POD", "NODE", "WHEN", "WHY"}}, waiting{{"POD", "NODE", "WHY"}};
  std::map<ObjectName, std::pair<const PodBudget*, std::size_t>> asked;
  std::map<ObjectName, std::vector<std::string>> survivors;
  for (const NodePreview& node : preview.nodes) {
    const std::string name = node.node->name.str();
    for (const PodEviction& eviction : node.evictions) {
      going.push_back(
          {to_string(eviction.pod->id), name, when_of(eviction, node), why_of(eviction)});
      if (eviction.never) continue;
      for (const PodBudget* budget : eviction.budgets) {
        ++asked.try_emplace(budget->id, budget, 0).first->second.second;
      }
    }
    for (const Pod* pod : node.obstacles) {
      waiting.push_back({to_string(pod->id), name, std::string(local_data_of(*pod).value_or(""))});
    }
    for (const Pod* pod : node.survivors) {
      survivors[{pod->id.ns, pod->owner_name}].push_back(pod->id.name.str());
    }
  }
  std::vector<Row> budgets{{"BUDGET", "ALLOWS NOW", "NEEDED"}}, staying{{"DAEMONSET", "PODS"}};
  for (const auto& [id, use] : asked) {
    budgets.push_back({to_string(id), cat(use.first->allowed), cat(use.second)});
  }
  for (const auto& [id, pods] : survivors) staying.push_back({to_string(id), some_of(pods)});
  return cat(
      section("Pods that would go", going, paint), section("Budgets in the way", budgets, paint),
      section("Pods that a drain would wait for, unless deleteLocalData is set", waiting, paint),
      section("DaemonSet pods that would survive NoExecute", staying, paint));
}

std::string describe_turns(const Preview& preview, const Palette& paint) {
  std::string out;
  for (const auto& [source, rule] : preview.rules) {
    std::vector<Row> rows{{"TURN", "NODES"}};
    for (const std::vector<Atom>& together : rule.turns)
      rows.push_back({cat(rows.size()), join(together, ", ")});
    out += section(cat("Turns of ", printable(source),
                       rule.next_window ? cat(", from ", format_time(*rule.next_window)) : ""),
                   rows, paint);
  }
  return out;
}

const NodeSample& conflicts_of(const RulePreview& rule) {
  return rule.tally.found(Concern::Kind::kConflict);
}

}  // namespace

std::vector<ChangeGroup> group_changes(const Preview& preview, const Palette& paint) {
  std::unordered_map<std::string, std::size_t> places;
  std::vector<ChangeGroup> groups;
  for (const NodePreview& node : preview.nodes) {
    std::string lines;
    for (const Change& change : node.changes) lines += change_line(change, paint);
    if (node.changes.empty())
      lines +=
          node.takes_turn ? "  a turn, after which it is as before\n" : "  its pods are evicted\n";
    if (node.over_limit)
      lines += cat("  ", paint(Colour::kYellow, "over the limit: what disrupts would wait"), "\n");
    const auto [place, is_new] = places.emplace(lines, groups.size());
    if (is_new) groups.push_back({std::move(lines)});
    groups[place->second].names.push_back(printable(node.node->name));
  }
  return groups;
}

std::string when_of(const PodEviction& eviction, const NodePreview& node) {
  std::vector<std::string> budgets;
  budgets.reserve(eviction.budgets.size());
  for (const PodBudget* budget : eviction.budgets) budgets.push_back(budget->id.name.str());
  std::string when = node.takes_turn ? "in its turn" : "at once";
  if (eviction.fate.after_seconds > 0) {
    when = cat("after ", eviction.fate.after_seconds, "s, asking no budget");
  } else if (eviction.awaited) {
    when = "when it finishes";
  } else if (eviction.never) {
    when = cat("never: budgets ", join(budgets, " and "), " overlap");
  } else if (!budgets.empty()) {
    when = cat("as budget ", join(budgets, ", "), " allows");
  } else if (eviction.fate.cause == Fate::Cause::kTaint && !eviction.pod->is_workload()) {
    when = eviction.pod->of_daemon_set() && !eviction.pod->finished ? "after the others"
                                                                    : "when the taint lands";
  }
  return node.over_limit ? cat(when, " (held)") : when;
}

std::string why_of(const PodEviction& eviction) {
  const Fate& fate = eviction.fate;
  if (fate.cause == Fate::Cause::kDaemonSet) {
    return cat("DaemonSet ", eviction.pod->owner_name, " no longer selects the node");
  }
  if (!fate.taint) return "drain";
  return cat(fate.after_seconds > 0 ? "tolerationSeconds ends for " : "does not tolerate ",
             to_string(*fate.taint), eviction.pod->mirror ? " (static: it keeps running)" : "");
}

json::value change_as_json(const Change& change) {
  return json::object{
      {"kind", to_string(change.key.kind)},
      {"key", to_string(change.key)},
      {"from", text_or_null(change.from)},
      {"to", text_or_null(change.to)},
      {"rule", change.source.empty() ? json::value() : json::value(change.source.view())}};
}

json::value node_as_json(const NodePreview& node) {
  json::array changes, evictions;
  for (const Change& change : node.changes) changes.push_back(change_as_json(change));
  for (const PodEviction& eviction : node.evictions) {
    evictions.push_back(json::object{{"namespace", eviction.pod->id.ns.view()},
                                     {"name", eviction.pod->id.name.view()},
                                     {"afterSeconds", eviction.fate.after_seconds},
                                     {"cause", to_string(eviction.fate.cause)}});
  }
  return json::object{{"name", node.node->name.view()},
                      {"overLimit", node.over_limit},
                      {"changes", std::move(changes)},
                      {"evictions", std::move(evictions)}};
}

json::value turns_as_json(const Preview& preview) {
  json::array turns;
  for (const auto& [source, rule] : preview.rules) {
    for (const std::vector<Atom>& together : rule.turns)
      turns.push_back(json::object{{"rule", source.view()}, {"nodes", text_list(together)}});
  }
  return turns;
}

std::string describe_changes(const Preview& preview, const Palette& paint) {
  std::vector<Row> budgets{{"NODEBUDGET", "SELECTED", "UNAVAILABLE", "ALLOWED"}};
  for (const auto& [name, use] : preview.node_budgets)
    budgets.push_back({name.str(), cat(use.selected), cat(use.unavailable), cat(use.allowed)});
  return cat(describe_groups(preview, paint), describe_turns(preview, paint),
             describe_pods(preview, paint), section("NodeBudgets afterwards", budgets, paint));
}

bool has_conflict(const RulePreview& rule) { return conflicts_of(rule).count > 0; }

std::vector<std::string> describe_rules(const Preview& preview, const RuleSet& rules) {
  using Reason = RuleStatus::Reason;
  std::vector<std::string> lines;
  for (const auto& [source, rule] : preview.rules) {
    const Reason reason = rule.status.reason;
    if (rule.tally.matched == 0 && rules.find(source) != nullptr && reason != Reason::kExpired) {
      lines.push_back(cat(source, " matches no node"));
    }
    if (reason != Reason::kSynced && reason != Reason::kProgressing) {
      lines.push_back(cat(source, ": ", to_string(reason), ": ", rule.status.message));
    } else {
      constexpr std::size_t kRowsShown = 50;
      for (const std::string& gap : describe_gaps(rule.tally, kRowsShown))
        lines.push_back(cat(source, ": ", gap));
    }
    if (const NodeSample& invalid = rule.tally.found(Concern::Kind::kInvalid);
        invalid.count > 0 && reason != Reason::kInvalid && reason != Reason::kDryRun)
      lines.push_back(cat(source, ": Invalid: on ", invalid.describe(), ": ", invalid.message));
    if (rule.unplaced.count > 0)
      lines.push_back(cat(source, ": ", describe_placing(rule.unplaced)));
    if (has_conflict(rule) && reason != Reason::kConflict) {
      lines.push_back(cat(source, ": Conflict: on ", conflicts_of(rule).describe(), ": ",
                          conflicts_of(rule).message));
    }
  }
  if (preview.unreadable.count > 0) {
    lines.push_back(cat("on ", preview.unreadable.describe(), ": ", preview.unreadable.message));
  }
  return lines;
}

std::vector<std::string> describe_risks(const Preview& preview, const Cluster& cluster) {
  std::vector<std::string> lines, homeless, misfits, returning;
  for (const Owner& owner : preview.homeless) homeless.push_back(to_string(owner));
  if (!homeless.empty())
    lines.push_back(cat(some_of(homeless, kNamesShown), " would have no node to run on"));
  for (const NodePreview& node : preview.nodes) {
    for (const Pod* pod : node.misfits) misfits.push_back(to_string(pod->id));
    for (const PodEviction& eviction : node.evictions) {
      const Pod& pod = *eviction.pod;
      if (eviction.fate.cause == Fate::Cause::kDrain &&
          !repels({kUnschedulableTaint}, pod.tolerations))
        returning.push_back(to_string(pod.id));
    }
  }
  if (!returning.empty()) {
    lines.push_back(cat("a cordon does not keep off the replacements of ",
                        some_of(returning, kNamesShown), ", so they may run on a drained node"));
  }
  if (!misfits.empty()) {
    lines.push_back(cat(count_of(misfits.size(), "running pod"), " (",
                        some_of(misfits, kNamesShown),
                        ") would no longer meet their node selector or affinity; a kubelet that "
                        "restarts ends such pods, asking no budget"));
  }
  for (const auto& [name, use] : preview.node_budgets) {
    if (use.selected == 0) lines.push_back(cat("NodeBudget ", name, " selects no node"));
  }
  if (!cluster.node_budgets.unreadable.empty()) lines.push_back(cluster.node_budgets.unreadable);
  return lines;
}

std::string summarise(const Preview& preview, const Cluster& cluster, bool pods_known) {
  const std::string fleet = count_of(cluster.nodes.size(), "node");
  if (preview.nodes.empty()) return cat("No changes on ", fleet, ".");
  std::size_t pods = 0, held = 0;
  for (const NodePreview& node : preview.nodes) {
    pods += node.evictions.size();
    held += node.over_limit ? 1 : 0;
  }
  return cat("Plan: ", preview.nodes.size(), " of ", fleet, " would change; ",
             pods_known ? cat(count_of(pods, "pod"), " would go") : "evictions are unknown",
             held > 0 ? cat("; ", count_of(held, "node"), " held by the brake") : "", ".");
}

std::vector<std::string> describe_obstacles(const Node& node, Time now) {
  std::vector<std::string> lines;
  for (const Notice& notice : read_notices(node).value_or(std::vector<Notice>())) {
    if (notice.obstacle == Obstacle() || !notice.in_force(node, now)) continue;
    lines.push_back(cat("the ", to_string(notice.kind), " notice of ", node.name, " is ",
                        to_string(notice.obstacle)));
  }
  return lines;
}

}  // namespace nodemark::cli
