#include <csignal>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/notice_flags.h"
#include "cli/pass.h"
#include "control/rebooter.h"
#include "formats/labeltainter.h"
#include "model/keys.h"
#include "notices/service.h"
#include "plan/agent_rules.h"
#include "plan/expand.h"
#include "plan/select.h"

namespace nodemark::cli {
namespace {

struct Arguments {
  std::string node, listen;
  std::string reboot_sentinel;
  std::optional<std::string> reboot_pid;
  // SIGRTMIN+5 in the host's C library, whatever it is in this program's: systemd then reboots.
  std::string reboot_signal = "39";
  Duration timeout = 10min;
  bool once = false, ignore_budgets = false;
  NoticeArguments notices{Process::kAgent};
};

// Logs why an item gives the node no new taint, once for each reason.
class ItemLog {
 public:
  explicit ItemLog(std::vector<LabeltainterItem> items) : items_(std::move(items)) {}

  void operator()(const Node& node) {
    const bool first = std::exchange(first_, false);
    for (std::size_t i = 0; i < items_.size(); ++i) {
      const LabeltainterItem& item = items_[i];
      const auto say = [&](std::string_view message, const std::string& cause) {
        log::info(message, {{"node", node.name},
                            {"variable", item.variable},
                            {"item", item.text},
                            {"cause", cause}});
      };
      const std::vector<Wish> wishes = expand_marks(item.rule, node).wishes;
      if (wishes.empty() || !matches(item.rule.nodes, node)) {
        if (unmatched_.insert(i).second) say("no match", cat("the node has no ", item.needs));
        continue;
      }
      unmatched_.erase(i);
      const MarkValue present = get_mark(node, wishes.front().key);
      if (!first || !present || !wishes.front().value) continue;
      say("left as it is",
          cat("the node has ", describe(wishes.front().key), " with the value ", quote(*present)));
    }
  }

 private:
  std::vector<LabeltainterItem> items_;
  std::set<std::size_t> unmatched_;
  bool first_ = true;
};

Result<Atom> node_name(const Arguments& arguments) {
  const std::string name = !arguments.node.empty()
                               ? arguments.node
                               : environment_variable("KUBERNETES_NODE_NAME")
                                     .value_or(environment_variable("NODE_NAME").value_or(""));
  if (name.empty()) {
    return fail("no node is named: give --node, or set NODE_NAME from the pod's spec.nodeName");
  }
  if (!is_dns_subdomain(name)) return fail(cat(quote(name), " is not the name of a node"));
  return name;
}

// To `kill`, 0 and below stand for whole groups of processes.
Result<RebootOptions> reboot_options(const Arguments& arguments) {
  const std::int64_t pid = parse_integer(arguments.reboot_pid.value_or("")).value_or(0);
  const std::int64_t signal = parse_integer(arguments.reboot_signal).value_or(0);
  if (arguments.reboot_pid && (pid < 1 || pid > std::numeric_limits<pid_t>::max()))
    return fail(cat("--reboot-pid: ", quote(*arguments.reboot_pid), " is not the id of a process"));
  if (signal < 1 || signal >= NSIG)
    return fail(
        cat("--reboot-signal: ", quote(arguments.reboot_signal), " is not the number of a signal"));
  if (arguments.once && (pid != 0 || !arguments.reboot_sentinel.empty()))
    return fail("--once does not go with the --reboot flags, which need an agent that stays up");
  return RebootOptions{arguments.reboot_sentinel, pid_t(pid), int(signal)};
}

std::vector<Rule> rules_of(const Labeltainter& settings, const Arguments& arguments) {
  std::vector<Rule> rules;
  for (const LabeltainterItem& item : settings.items) {
    Rule& rule = rules.emplace_back(item.rule);
    rule.dry_run = false;  // The whole loop runs dry instead, which logs each intended change.
    rule.disruption.ignore_budgets = arguments.ignore_budgets;
  }
  return rules;
}

Task<int> run_once(Reconciler& reconciler, Coordinator& coordinator, NoticeService& notices,
                   const Atom& node, Duration timeout) {
  const Result<> asked = co_await notices.first_answers(timeout);
  if (!asked) co_return report_error(asked.error().message);
  const std::function<void(const PassState&)> quiet;
  const kube::Reply<PassState> pass =
      co_await run_one_pass(reconciler, coordinator, timeout, quiet);
  co_await notices.stop();
  if (!pass) {
    // The server names the resource only in its message.
    const bool about_pods =
        pass.error().code == 403 && pass.error().message.find("\"pods") != std::string::npos;
    co_return report_error(
        cat(pass.error().message, about_pods ? "\nA NoExecute taint first evicts pods within their "
                                               "budgets; --ignore-budgets writes it at once."
                                             : ""));
  }
  if (pass->nodes == 0 && !pass->timed_out) {
    co_return report_error(cat("node ", quote(node), " was not found"));
  }
  co_return reconciler.dry_run() && !pass->timed_out ? kExitOk : report_unfinished(*pass);
}

Task<int> run_agent(const Globals& globals, std::shared_ptr<Arguments> arguments) {
  const Result<Atom> node = node_name(*arguments);
  if (!node) co_return report_error(node.error().message);
  const Result<RebootOptions> reboots = reboot_options(*arguments);
  if (!reboots) co_return report_error(reboots.error().message, kExitUsage);
  const bool for_reboots = reboots->pid != 0 || !reboots->sentinel.empty();
  const Labeltainter settings = read_labeltainter(environment_variable);
  for (const Problem& problem : settings.ignored) report_warning(to_string(problem));
  for (const Problem& problem : settings.problems) report_error(to_string(problem));
  if (!settings.problems.empty()) co_return kExitFailure;
  Result<NoticeSettings> notice_settings = arguments->notices.read(globals);
  if (!notice_settings) co_return report_error(notice_settings.error().message);
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);

  kube::EventRecorder events(**api, node->str());
  const auto mode =
      notice_settings->dry_run ? PlanContext::Mode::kEndState : PlanContext::Mode::kLive;
  Reconciler reconciler(**api, events,
                        {.only_node = *node, .mode = mode, .own_pod = own_pod(**api)});
  Coordinator coordinator(reconciler, events);
  // An agent that is only for notices or reboots has no earlier taints to take back.
  const bool for_taints =
      !settings.items.empty() || (notice_settings->cloud.empty() && !for_reboots);
  AgentRules rules(rules_of(settings, *arguments), for_taints);
  ItemLog log_items(settings.items);
  reconciler.on_node = [&](const Node& seen) {
    log_items(seen);
    if (rules.follow(seen)) reconciler.set_rules(rules.current());
  };
  reconciler.set_rules(rules.current());
  Probes probes{{[&] { return reconciler.troubles(); }}, {[&] { reconciler.update_metrics(); }}};
  const auto notices =
      NoticeService::open(std::move(*notice_settings), reconciler, events, probes, *node);
  if (!notices) co_return report_error(notices.error().message);
  if (arguments->once) {
    const int status =
        co_await run_once(reconciler, coordinator, **notices, *node, arguments->timeout);
    co_await events.flush(500ms);
    co_return status;
  }

  probes.checks.emplace_back([&] {
    const bool missing = reconciler.listed() && reconciler.find(*node) == nullptr;
    return missing ? std::vector{cat("node ", *node, " was not found")}
                   : std::vector<std::string>();
  });
  const auto servers = probes.serve(arguments->listen, (*notices)->nth_ports());
  if (!servers) co_return report_error(servers.error().message);

  if (for_reboots) spawn(look_after_reboots(reconciler, events, *reboots));
  log::info("agent started", {{"version", version()}, {"node", *node}});
  co_await termination_signal();
  reconciler.may_write = [] { return false; };
  co_await (*notices)->stop();
  co_await events.flush(500ms);
  co_return kExitOk;
}

}  // namespace

Command agent_command() {
  auto arguments = std::make_shared<Arguments>();
  Command command{
      .name = "agent",
      .summary = "Look after one node, from labeltainter's and the termination handler's settings",
      .details = R"(Examples:
  TAINT_WITH_NOSCHEDULE_KEY=pool nodemark agent --node n1 --once    Taint n1 after its label
  CUSTOM_TAINTS=spot=true:NoSchedule nodemark agent                 Stay up, and follow changes
  nodemark agent --cloud auto --taint-effect NoExecute              Drain on a termination notice

Variables: TAINT_WITH_{NOSCHEDULE,NOEXECUTE,PREFERNOSCHEDULE}_{KEY,KEYVALUE}, CUSTOM_TAINTS and
DRY_RUN. It needs no controller and no CRD.)",
      .options = {{"--node-name,--node", "NAME",
                   "The node; default: $KUBERNETES_NODE_NAME or $NODE_NAME", &arguments->node},
                  {"--once", "", "Exit when the node is marked, as an init container",
                   &arguments->once},
                  {"--timeout", "DURATION", "How long --once waits for evictions; default 10m",
                   &arguments->timeout},
                  {"--ignore-budgets", "",
                   "Write NoExecute taints at once, without asking PodDisruptionBudgets",
                   &arguments->ignore_budgets},
                  {"--reboot-sentinel", "FILE",
                   "Set the condition RebootRequired while this file exists",
                   &arguments->reboot_sentinel},
                  {"--reboot-pid", "PID",
                   "Reboot, when a rollout says so, by signalling this process: 1 with hostPID",
                   &arguments->reboot_pid},
                  {"--reboot-signal", "NUMBER", "That signal; default 39, on which systemd reboots",
                   &arguments->reboot_signal},
                  {"--listen", "ADDR", "Serve /metrics, /healthz and /readyz", &arguments->listen}},
      .run = [arguments](const Globals& globals) { return run_agent(globals, arguments); }};
  return arguments->notices.added_to(std::move(command));
}

}  // namespace nodemark::cli
