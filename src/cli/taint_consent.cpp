#include "cli/taint_consent.h"

#include <algorithm>
#include <iostream>
#include <unordered_map>

#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "kube/pods.h"
#include "plan/select.h"

namespace nodemark::cli {
namespace {

Row casualty_row(const Retaint::Casualty& casualty, std::span<const PodBudget> budgets) {
  const auto& [pod, fate] = casualty;
  std::vector<Atom> bypassed;
  for (const PodBudget& budget : budgets) {
    if (protects(budget, pod)) bypassed.push_back(budget.id.name);
  }
  return {to_string(pod.id), pod.node.str(),
          cat(fate.after_seconds > 0 ? cat("after ", fate.after_seconds, "s") : "at once",
              pod.mirror ? " (static: it keeps running)" : ""),
          to_string(fate.taint.value_or(Taint())), bypassed.empty() ? "-" : join(bypassed, ",")};
}

Result<> ask() {
  if (!is_terminal(stdin) || !is_terminal(stderr)) {
    return fail("pods would be evicted and there is no terminal to ask on; --yes goes ahead");
  }
  print("Evict them? [y/N] ", stderr);
  std::string line;
  std::getline(std::cin, line);
  const std::string answer = to_lower(trim(line));
  if (answer == "y" || answer == "yes") return {};
  return fail("cancelled");
}

}  // namespace

std::vector<Taint> Retaint::evicting() const {
  std::vector<Taint> taints = threat_of(before, after, {}).taints;
  std::erase_if(taints, [](const Taint& taint) { return taint.effect != Effect::kNoExecute; });
  return taints;
}

Task<Result<>> Consent::find_casualties(std::span<Retaint> retaints) {
  std::unordered_map<Atom, std::pair<Retaint*, Threat>> threats;
  std::set<Atom> nodes;
  for (Retaint& retaint : retaints) {
    retaint.casualties.clear();
    const Threat coming{.taints = retaint.evicting()};
    if (coming.taints.empty()) continue;
    threats[retaint.before.name] = {&retaint, coming};
    nodes.insert(retaint.before.name);
  }
  const auto fate = [&](const Pod& pod) {
    const auto threat = threats.find(pod.node);
    return threat != threats.end() ? fate_of(pod, threat->second.second, false) : std::nullopt;
  };
  const std::function<bool(const Pod&)> goes = [&](const Pod& p) { return fate(p).has_value(); };
  auto pods = co_await kube::list_pods_on(api_, nodes, goes);
  if (!pods) co_return fail(cat("cannot tell which pods would go: ", pods.error().message));
  std::ranges::sort(*pods, {}, &Pod::id);
  for (const Pod& pod : *pods) {
    threats.at(pod.node).first->casualties.push_back({pod, fate(pod).value_or(Fate())});
  }
  co_return Result<>();
}

Task<std::string> Consent::list_new_casualties(std::span<const Retaint> retaints) {
  std::vector<const Retaint::Casualty*> unseen;
  for (const Retaint& retaint : retaints) {
    for (const Retaint::Casualty& casualty : retaint.casualties) {
      if (shown_.insert(casualty.pod.uid).second) unseen.push_back(&casualty);
    }
  }
  if (unseen.empty()) co_return "";
  const auto listed = co_await kube::list_pod_budgets(api_);
  const std::vector<PodBudget> budgets = listed.value_or(std::vector<PodBudget>());
  std::vector<Row> rows{{"POD", "NODE", "WHEN", "TAINT", "BUDGET"}};
  for (const Retaint::Casualty* casualty : unseen) {
    rows.push_back(casualty_row(*casualty, budgets));
    if (!listed) rows.back().back() = "unknown";
  }
  co_return cat(count_of(unseen.size(), "pod"), " would go, and no PodDisruptionBudget is asked:\n",
                format_table(rows, "  "));
}

Task<Result<>> Consent::obtain(std::span<Retaint> retaints) {
  // An answer can take minutes, so the pods are listed again after each.
  while (true) {
    const Result<> found = co_await find_casualties(retaints);
    if (!found && mode_ == Mode::kDryRun) co_return found;
    if (!found && mode_ == Mode::kAsk) co_return fail(found.error().message + "; --yes goes ahead");
    if (!found) report_warning(found.error().message);
    const std::string list = co_await list_new_casualties(retaints);
    print(list, out_);
    if (list.empty() || mode_ != Mode::kAsk) co_return Result<>();
    if (Result<> agreed = ask(); !agreed) co_return agreed;
  }
}

}  // namespace nodemark::cli
