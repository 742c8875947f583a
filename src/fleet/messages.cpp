#include "fleet/messages.h"

#include "base/text.h"

namespace nodemark {
namespace {

// From the settings that a NodeRule would need.
std::string way_ahead(const Atom& source, bool released, const std::string& settings) {
  if (released) return cat("run: nodemark release ", source);
  if (kind_of(source) == SourceKind::kOlderRule)
    return "make it a NodeRule with `nodemark convert`, and " + settings;
  // The source of an applied rule does not tell its kind.
  return kind_of(source) == SourceKind::kFile
             ? settings + " (if it is not a NodeRule, `nodemark convert` makes it one)"
             : settings;
}

std::string describe(const Overrun& overrun) {
  const NodeSample& nodes = overrun.nodes;
  const std::size_t unnamed = nodes.count - nodes.first.size();
  return cat("would disrupt ", count_of(nodes.count, "node"), " (", join(nodes.first, ", "),
             unnamed > 0 ? cat(" and ", unnamed, " more)") : ")",
             overrun.pods > 0 ? cat(" and ", count_of(overrun.pods, "pod")) : "",
             overrun.counted > 0 ? cat(", beside the ", overrun.counted, " already counted") : "",
             ", but the limit is ", count_of(overrun.limit, "node"));
}

std::string describe_places(const Wait& wait) {
  if (wait.taken.count == 0) return "";
  std::vector<std::string> holders;
  for (const Atom& source : wait.holders) holders.push_back(source.str());
  return cat("; taken by ", wait.taken.describe(),
             holders.empty() ? "" : cat(" for ", some_of(holders)));
}

std::string name_turns(const Tally& tally, std::size_t shown) {
  std::vector<std::string> names;
  for (const Atom& name : tally.in_turn) names.push_back(name.str());
  return some_of(names, shown);
}

}  // namespace

std::string describe(const HoldCause& cause, const Atom& source, const Rule* rule) {
  std::vector<std::string> causes, settings;
  if (cause.overrun) {
    causes.push_back(describe(*cause.overrun));
    settings.push_back(
        cat("spec.rollout to {} for a few nodes at a time, or spec.disruption.maxNodes to ",
            cause.overrun->needed, " or more for all at once"));
  }
  if (cause.stranded)
    causes.push_back(cat("would leave ", to_string(*cause.stranded), " with no node to run on"));
  if (cause.was_stranding)
    causes.emplace_back(
        "was about to leave a workload with no node to run on, less than a minute ago");
  if (cause.stranded || cause.was_stranding)
    settings.emplace_back("spec.disruption.allowStranding to true");
  return cat(rule == nullptr ? "releasing it " : "it ", join(causes, ", and it "),
             "; to go ahead, ",
             way_ahead(source, rule == nullptr, "set " + join(settings, ", and ")));
}

std::string describe(const Wait& wait, const Atom& source) {
  const std::string waiting =
      cat(wait.nodes.describe(), wait.nodes.count == 1 ? " waits" : " wait");
  const std::string limit = count_of(wait.limit, "node");
  switch (wait.cause) {
    case Wait::Cause::kSharedDefault:
      return cat(waiting, " for room: the rules with no limit of their own may disrupt ", limit,
                 " together", describe_places(wait), "; to go ahead, ",
                 way_ahead(source, false, "set spec.disruption.maxNodes"));
    case Wait::Cause::kNoticeLimit:
      return cat(waiting, " for a turn: notices may disrupt ", limit, " at a time",
                 describe_places(wait), "; to go faster, raise --max-notice-nodes");
    case Wait::Cause::kBudget:
      return cat(waiting, " for room: NodeBudget ", wait.budget, " allows ", limit,
                 " to be unavailable", describe_places(wait),
                 "; to go ahead, raise its spec.maxUnavailable");
    case Wait::Cause::kWindow:
      return cat(waiting, " for the next window",
                 wait.until ? cat(", which opens at ", format_time(*wait.until)) : "");
    case Wait::Cause::kControlPlane:
      return cat(waiting, ", since only one node of the control plane may be down",
                 describe_places(wait));
    case Wait::Cause::kShrunkControlPlane:
      return cat(waiting, ", since the control plane had ", limit,
                 " and one has been deleted; if none is to take its place, make sure of etcd's "
                 "quorum and run: nodemark done ",
                 wait.nodes.first.front());
    case Wait::Cause::kOtherHolder:
      return cat(waiting, " to be given back by ", join(wait.holders, ", "));
    case Wait::Cause::kNoTurns:
      return cat(waiting, ", since spec.disruption.maxNodes is 0; to go ahead, raise it");
    case Wait::Cause::kPaused:
      return cat(waiting, ": ", wait.trouble);
    case Wait::Cause::kUnreadableBudget:
      return cat(waiting,
                 ", since nothing is disrupted while a NodeBudget cannot be read: ", wait.trouble);
    case Wait::Cause::kUnreadablePods:
      break;
  }
  return cat("cannot tell which pods would go: ", wait.trouble);
}

std::string describe_unreadable_ledgers(const NodeSample& nodes) {
  return cat("on ", nodes.describe(), ": ", nodes.message, "; see `nodemark explain node ",
             nodes.first.front(), "`");
}

std::string describe_placing(const NodeSample& nodes) {
  return cat("the pods evicted from ", nodes.describe(),
             " are not Ready elsewhere yet, such as those of ", nodes.message,
             "; to stop waiting, run: nodemark done ", nodes.first.front());
}

std::string describe_turns(const Tally& tally) {
  constexpr std::size_t kShown = 5;
  return cat("in a turn: ", name_turns(tally, kShown),
             tally.waiting > 0 ? cat("; ", tally.waiting, " to go") : "");
}

std::string describe_halt(const Tally& tally) {
  constexpr std::size_t kShown = 30;
  const NodeSample& late = tally.found(Concern::Kind::kHalted);
  const auto blocker = tally.blockers.find(late.first.front());
  return cat("on ", late.describe(), ": ",
             blocker != tally.blockers.end() ? blocker->second : late.message,
             ". No turn begins until it finishes, or you run `nodemark done ", late.first.front(),
             "`. In a turn: ", name_turns(tally, kShown));
}

std::vector<std::string> describe_gaps(const Tally& tally, std::size_t rows_shown) {
  std::vector<std::string> gaps;
  if (const std::size_t count = tally.unused_rows.size(); count > 0)
    gaps.push_back(cat(count_of(count, "row"), count == 1 ? " matches" : " match", " no node (",
                       printable(some_of(tally.unused_rows, rows_shown)), ")"));
  if (tally.without_row.count > 0)
    gaps.push_back(cat(tally.without_row.describe(),
                       tally.without_row.count == 1 ? " has" : " have", " no row"));
  for (const auto& [type, meant] : tally.absent_conditions) {
    if (meant.empty()) gaps.push_back(cat("none of its nodes reports the condition ", quote(type)));
  }
  return gaps;
}

}  // namespace nodemark
