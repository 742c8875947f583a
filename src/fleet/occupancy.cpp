#include "fleet/occupancy.h"

#include <algorithm>

#include "base/text.h"

namespace nodemark {
namespace {

std::optional<Wait> lack_of_place(const std::map<Atom, Atom>& places, const Atom& node, Wait wait) {
  if (places.contains(node) || places.size() < wait.limit) return std::nullopt;
  constexpr std::size_t kLookedAt = 20;  // Enough for a message.
  for (const auto& [name, source] : places) {
    if (wait.taken.count == kLookedAt) break;
    wait.taken.add(name);
    if (!source.empty()) wait.holders.insert(source);
  }
  wait.taken.count = places.size();
  return wait;
}

}  // namespace

std::size_t default_limit(std::size_t population) {
  return std::max<std::size_t>(3, Amount{10, true}.of(population));
}

Occupancy::Occupancy(const RuleSet& rules, const NodeBudgets& budgets)
    : rules_(&rules), budgets_(&budgets), pools_(budgets.readable.size()) {}

// The limit of another process's rule is not known here, so it is taken to be the default.
bool Occupancy::shares_default(const Atom& source) const {
  const SourceKind kind = kind_of(source);
  const Rule* rule = rules_->find(source);
  return kind != SourceKind::kNotice && kind != SourceKind::kAgent &&
         (rule == nullptr || (!rule->disruption.max_nodes && !rule->pick && !rule->rollout));
}

void Occupancy::make_unavailable(const FleetNode& at, const Atom& source) {
  // A new Node of the same name needs room of its own.
  const Atom name =
      at.is(Report::Standing::kDeparted) ? Atom(cat(at.name(), " (deleted)")) : at.name();
  for (std::size_t i = 0; i < pools_.size(); ++i) {
    if (at.is_under(budgets_->readable[i])) pools_[i].unavailable.emplace(name, source);
  }
}

void Occupancy::add(const FleetNode& at) {
  const Node& node = *at.node;
  nodes_ += at.is(Report::Standing::kDeparted) ? 0 : 1;
  for (std::size_t i = 0; i < pools_.size(); ++i)
    pools_[i].selected += at.is_under(budgets_->readable[i]) ? 1 : 0;
  for (const Outcome& outcome : at.report->outcomes) {
    // A claim of this process's own is what is being decided on.
    const bool in_question = outcome.phase == Phase::kClaimed && outcome.known;
    if (outcome.counted && !in_question) take(at, outcome.source);
  }
  // A cordon that stays takes nothing from the control plane.
  if (node.in_control_plane()) {
    control_plane_size_ += at.is(Report::Standing::kDeparted) ? 0 : 1;
    const bool passing = std::ranges::any_of(at.report->outcomes, [](const Outcome& outcome) {
      return outcome.in_turn || outcome.phase == Phase::kEvicting;
    });
    if (!passing) control_plane_.erase(at.name());
    if (!node.ready() || at.is(Report::Standing::kDoomed))
      control_plane_.emplace(at.name(), Atom());
  }
  if (!pools_.empty() && (node.unschedulable || !node.ready())) make_unavailable(at, {});
}

void Occupancy::take(const FleetNode& at, const Atom& source) {
  make_unavailable(at, source);
  if (at.node->in_control_plane()) control_plane_.emplace(at.name(), source);
  if (at.is(Report::Standing::kDoomed)) return;
  by_source_[source].insert(at.name());
  if (is_notice_source(source)) notices_.emplace(at.name(), source);
  if (shares_default(source)) shared_.emplace(at.name(), source);
}

const std::set<Atom>& Occupancy::counted_by(const Atom& source) const {
  static const std::set<Atom> kNone;
  const auto found = by_source_.find(source);
  return found != by_source_.end() ? found->second : kNone;
}

std::optional<Wait> Occupancy::lack_of_room(const FleetNode& at,
                                            const DisruptionRequest& request) const {
  using enum Wait::Cause;
  if (at.is(Report::Standing::kDoomed)) return std::nullopt;
  if (const Rule* rule = rules_->find(request.source); rule != nullptr && rule->paused)
    return Wait{.cause = kPaused, .trouble = describe_pause(*rule)};
  if (!budgets_->unreadable.empty())
    return Wait{.cause = kUnreadableBudget, .trouble = budgets_->unreadable};
  std::optional<Wait> wait;
  for (std::size_t i = 0; i < pools_.size(); ++i) {
    const NodeBudget& budget = budgets_->readable[i];
    if (!at.is_under(budget)) continue;
    if (budget.paused) return Wait{.cause = kPaused, .trouble = describe_pause(budget)};
    if (wait || !budget.max_unavailable) continue;
    wait = lack_of_place(pools_[i].unavailable, at.name(),
                         {kBudget, budget.name, budget.max_unavailable->of(pools_[i].selected)});
  }
  if (wait) return wait;
  if (is_notice_source(request.source)) {
    const std::size_t limit =
        request.max_nodes ? request.max_nodes->of(nodes_) : default_limit(nodes_);
    return lack_of_place(notices_, at.name(), {kNoticeLimit, {}, limit});
  }
  if (!shares_default(request.source)) return std::nullopt;
  return lack_of_place(shared_, at.name(), {kSharedDefault, {}, default_limit(nodes_)});
}

std::optional<Wait> Occupancy::lack_of_quorum(const FleetNode& at,
                                              const DisruptionRequest& request) const {
  if (!at.node->in_control_plane()) return std::nullopt;
  if (control_plane_size_ < request.control_plane)
    return Wait{Wait::Cause::kShrunkControlPlane, {}, request.control_plane};
  Places others = control_plane_;
  others.erase(at.name());
  return lack_of_place(others, at.name(), {Wait::Cause::kControlPlane, {}, 1});
}

std::map<Atom, BudgetUse> Occupancy::budget_use() const {
  std::map<Atom, BudgetUse> use;
  for (std::size_t i = 0; i < pools_.size(); ++i) {
    const NodeBudget& budget = budgets_->readable[i];
    const std::size_t selected = pools_[i].selected, down = pools_[i].unavailable.size();
    const std::size_t limit =
        budget.max_unavailable ? budget.max_unavailable->of(selected) : selected;
    use[budget.name] = {selected, down, budget.paused ? 0 : limit - std::min(limit, down)};
  }
  return use;
}

}  // namespace nodemark
