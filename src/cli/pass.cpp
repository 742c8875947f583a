#include "cli/pass.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "plan/rivals.h"

namespace nodemark::cli {
namespace {

using Reason = RuleStatus::Reason;

ReconcilerOptions with_own_pod(ReconcilerOptions options, const kube::Api& api) {
  options.own_pod = own_pod(api);
  return options;
}

}  // namespace

int report_unfinished(const PassState& state) {
  if (state.timed_out) report_error("the time is up; run it again to go on from here");
  for (const auto& [source, status] : state.statuses) {
    const std::string line = cat(source, ": ", to_string(status.reason), ": ", status.message);
    if (status.reason == Reason::kConflict) {
      report_warning(line);
    } else if (!status.ready()) {
      report_error(line);
    }
  }
  return state.finished() ? kExitOk : kExitFailure;
}

Pass::Pass(kube::Api& api, ReconcilerOptions options)
    : events_(api, "nodemark"),
      reconciler_(api, events_, with_own_pod(std::move(options), api)),
      coordinator_(reconciler_, events_) {
  reconciler_.may_write = [] { return false; };
}

Task<int> Pass::run(RuleSet rules, Duration timeout) {
  std::size_t evicted = 0;
  reconciler_.on_evicted = [&](const Node&, const DrainTask&, const Pod&) { ++evicted; };
  std::set<Atom> changed;
  RivalDetector rivals;
  std::string conflict;
  reconciler_.may_write = [&] { return conflict.empty(); };
  reconciler_.on_written = [&](const Node& before, const NodePlan& plan) {
    if (!plan.changes.empty()) changed.insert(before.name);
    if (!rivals.must_yield(before, plan)) return;
    conflict = cat("Conflict: another nodemark process keeps rewriting ",
                   plan.changes.empty() ? "the ledger"
                                        : cat(describe(plan.changes.front().key), " of ",
                                              plan.changes.front().source),
                   " on node ", before.name,
                   ", with another version of the rules; this one has stopped. Let it finish, and "
                   "run this again");
  };
  reconciler_.set_rules(std::move(rules));

  std::size_t most_left = 0;
  const bool on_terminal = is_terminal(stderr);
  const std::function<void(const PassState&)> progress = [&](const PassState& state) {
    most_left = std::max({most_left, state.nodes_left, changed.size()});
    if (on_terminal)
      log::set_status_line(progress_bar(most_left - state.nodes_left, most_left, state.pods_left));
  };
  const kube::Reply<PassState> pass =
      co_await run_one_pass(reconciler_, coordinator_, timeout, progress);
  log::set_status_line({});
  co_await events_.flush(1s);
  if (!conflict.empty()) co_return report_error(conflict);
  if (!pass) co_return report_error(pass.error().message);

  std::string summary;
  for (const auto& [source, status] : pass->statuses) {
    if (status.ready()) summary += cat(source, ": ", printable(status.message), "\n");
  }
  print(cat(summary, count_of(changed.size(), "node"), " changed, ", count_of(evicted, "pod"),
            " evicted.\n"));
  co_return report_unfinished(*pass);
}

}  // namespace nodemark::cli
