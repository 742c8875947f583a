#include "control/rebooter.h"

#include <csignal>
#include <filesystem>

#include "base/json.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "kube/nodes.h"
#include "kube/patch.h"
#include "kube/pods.h"
#include "model/keys.h"
#include "plan/turn.h"

namespace nodemark {
namespace {

metrics::Gauge reboot_required(
    "nodemark_reboot_required",
    "1 while the sentinel exists, 0 while it does not, and absent if that is unknown.");

// A folder that is missing is most likely a wrong path or mount, and no sign that all is well.
kube::ConditionReport read_sentinel(const std::filesystem::path& file) {
  std::error_code error;
  if (std::filesystem::exists(file, error))
    return {kRebootRequiredCondition, "True", "SentinelPresent", cat(file.string(), " exists")};
  if (!error && std::filesystem::is_directory(std::filesystem::absolute(file).parent_path(), error))
    return {kRebootRequiredCondition, "False", "SentinelAbsent",
            cat(file.string(), " does not exist")};
  return {
      kRebootRequiredCondition, "Unknown", "SentinelUnreadable",
      cat("cannot look for ", file.string(), ": ", error ? error.message() : "it is in no folder")};
}

struct Rebooter {
  Reconciler& reconciler;
  kube::EventRecorder& events;
  const RebootOptions options;
  Signal changed;
  std::optional<Time> attempt;  // What it has tried to record, and has not signalled for.

  // Null unless it may be written to.
  const Node* node() const {
    return reconciler.may_write() && !reconciler.dry_run() ? reconciler.find(reconciler.only_node())
                                                           : nullptr;
  }

  Task<> keep_condition() const {
    const kube::ConditionReport report = read_sentinel(options.sentinel);
    reboot_required.clear();
    if (report.status != "Unknown") reboot_required.set(report.status == "True" ? 1 : 0);
    const Node* own = node();
    const Condition* shown = own != nullptr ? own->find_condition(report.type) : nullptr;
    if (own == nullptr || (shown != nullptr && shown->status == report.status)) co_return;
    const kube::Reply<> written = co_await kube::set_condition(reconciler.api(), own->name, report);
    if (!written) co_return reconciler.report_failure(written.error());
    log::write(report.status == "Unknown" ? log::Level::kWarning : log::Level::kInfo,
               report.message, {{"condition", report.type}, {"status", report.status}});
  }

  // The patch tests the ledger, so it fails if the order has been withdrawn. One whose answer is
  // lost shows on the node all the same.
  Task<> obey() {
    if (node() == nullptr) co_return;
    const Node before = *node();
    Ledger ledger = read_ledger(before).value_or(Ledger());
    const Time now = reconciler.now();
    if (const std::optional<Atom> source = reboot_order(before, ledger, now)) {
      const kube::Collection here = kube::pods_on(before.name);
      const std::function<bool(const Pod&)> in_the_way = forbids_reboot;
      const auto pods = co_await kube::list_pods(reconciler.api(), here, in_the_way);
      if (!pods) co_return reconciler.report_failure(pods.error());
      if (!reboot_order(before, ledger, reconciler.now())) co_return;
      std::optional<Turn>& turn = ledger.progress[*source].turn;
      if (turn) turn->found_pods = !pods->empty();
      if (turn && pods->empty()) turn->signalled = attempt = attempt.value_or(now);
      Node after = before;
      write_ledger(ledger, after);
      std::string patch = kube::node_patch(before, after, kube::Guard::kGrounds);
      const kube::Reply<Node> written =
          co_await kube::patch_node(reconciler.api(), before.name, std::move(patch));
      if (!written && !kube::is_stale(written.error())) reconciler.report_failure(written.error());
      if (!written) co_return;
    }
    const std::optional<Time> recorded = std::exchange(attempt, std::nullopt);
    for (const auto& [source, state] : ledger.progress) {
      if (recorded && state.shown_phase() == Phase::kRebooting && state.turn &&
          state.turn->signalled == recorded)
        co_await send_signal(before, source);
    }
  }

  Task<> send_signal(const Node& own, Atom source) const {
    const std::string what = cat("signal ", options.signal, " to process ", options.pid);
    log::info("rebooting", {{"node", own.name}, {"rule", source}});
    const bool sent = kill(options.pid, options.signal) == 0;
    const std::string message = cat(
        source, ": ",
        sent ? cat("the agent has sent ", what)
             : cat("the agent cannot send ", what, ": ", std::generic_category().message(errno)));
    if (!sent) log::error(message);
    events.record(
        {kube::Subject::of(own), !sent, sent ? "RebootSignalled" : "RebootFailed", message});
    co_await events.flush(1s);
  }
};

}  // namespace

Task<> look_after_reboots(Reconciler& reconciler, kube::EventRecorder& events,
                          RebootOptions options) {
  Rebooter rebooter{reconciler, events, std::move(options)};
  reconciler.on_node = [&rebooter, also = std::move(reconciler.on_node)](const Node& node) {
    if (also) also(node);
    rebooter.changed.notify_all();
  };
  for (;;) {
    if (!rebooter.options.sentinel.empty()) co_await rebooter.keep_condition();
    if (rebooter.options.pid != 0) co_await rebooter.obey();
    co_await rebooter.changed.wait_for(1s);
  }
}

}  // namespace nodemark
