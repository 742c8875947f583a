#include "control/controller.h"

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/notice_flags.h"
#include "control/rules/rule_checks.h"
#include "notices/service.h"
#include "webhook/webhook.h"

namespace nodemark::cli {
namespace {

struct Arguments {
  std::string listen;
  bool leader_elect = false;
  std::vector<std::string> nodelabeler_namespaces;
  NoticeArguments notices{Process::kController};
  webhook::Flags webhook;
};

std::vector<std::string> namespaces_of(const Arguments& arguments, const kube::Api& api) {
  if (arguments.nodelabeler_namespaces.empty()) {
    return default_nodelabeler_namespaces(api.default_namespace());
  }
  std::vector<std::string> namespaces;
  for (const std::string& list : arguments.nodelabeler_namespaces) {
    for (const std::string_view name : split(list, ',')) namespaces.emplace_back(trim(name));
  }
  return namespaces;
}

Result<> check_webhook(const webhook::Flags& flags, const NoticeSettings& notices) {
  if (notices.dry_run && flags.wanted()) {
    return fail(
        "a dry run cannot serve the admission webhooks, which mark nodes; leave out the --webhook "
        "flags, or set the chart's webhook.enabled=false");
  }
  // To aws-node-termination-handler the flag names a chat room, which must not be sent the Nodes.
  if (notices.queue && !flags.url.empty() && flags.listen.empty()) {
    return fail(
        "--webhook-url is the admission webhook's here: to post notices, write "
        "--notice-webhook-url; to serve admission, add --webhook-listen");
  }
  return flags.check();
}

// Every replica serves it, leader or not. Null if no flag asks for it.
Result<std::unique_ptr<webhook::Webhook>> start_webhook(const webhook::Flags& flags, kube::Api& api,
                                                        Controller& controller) {
  if (!flags.wanted()) return nullptr;
  const auto knowledge = [&controller](const Atom& node) {
    Reconciler& reconciler = controller.reconciler();
    return webhook::Knowledge{
        controller.rules(), &reconciler.memory(),
        reconciler.has_known(node) ? reconciler.daemon_sets() : std::span<const DaemonSet>()};
  };
  auto started = webhook::Webhook::start(api, flags, {knowledge, rule_checks()});
  if (!started) return started;
  controller.probes().checks.emplace_back([hook = started->get()] { return hook->troubles(); });
  return started;
}

Task<int> run_controller(const Globals& globals, std::shared_ptr<Arguments> arguments) {
  Result<NoticeSettings> notice_settings = arguments->notices.read(globals);
  if (!notice_settings) co_return report_error(notice_settings.error().message);
  if (const Result<> usable = check_webhook(arguments->webhook, *notice_settings); !usable) {
    co_return report_error(usable.error().message, kExitUsage);
  }
  const bool dry_run = notice_settings->dry_run;
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  Controller controller(**api,
                        {arguments->leader_elect, namespaces_of(*arguments, **api), dry_run});
  const auto notices = NoticeService::open(std::move(*notice_settings), controller.reconciler(),
                                           controller.events(), controller.probes());
  if (!notices) co_return report_error(notices.error().message);
  const auto admission = start_webhook(arguments->webhook, **api, controller);
  if (!admission) co_return report_error(admission.error().message);

  const auto servers = controller.probes().serve(arguments->listen, (*notices)->nth_ports());
  if (!servers) co_return report_error(servers.error().message);

  log::info("controller started", {{"version", version()}});
  co_await termination_signal();
  log::info("stopping");
  co_await controller.stop();
  co_await (*notices)->stop();
  co_return kExitOk;
}

}  // namespace

Command controller_command() {
  auto arguments = std::make_shared<Arguments>();
  Command command{
      .name = "controller",
      .summary = "Keep the cluster in line with its NodeRules, NodeLabelers and Labelers",
      .details = R"(Examples:
  nodemark controller                                  Against the current kubeconfig context
  nodemark controller --listen :8080 --leader-elect    As one of several replicas

It runs until SIGTERM or SIGINT, and logs one line for each mark that it changes.)",
      .options = {{"--listen", "ADDR", "Serve /metrics, /healthz and /readyz, such as on :8080",
                   &arguments->listen},
                  {"--leader-elect", "", "Write only while holding the Lease named nodemark",
                   &arguments->leader_elect},
                  {"--nodelabeler-namespaces", "NS,...",
                   "Where NodeLabelers are read; default: default, kube-system and nodemark's own",
                   &arguments->nodelabeler_namespaces},
                  {"--webhook-listen", "ADDR",
                   "Serve the admission webhooks, which mark nodes as they register; default: "
                   ":9443 with any other --webhook flag",
                   &arguments->webhook.listen},
                  {"--webhook-url", "URL", "Register the webhooks at this https base URL",
                   &arguments->webhook.url},
                  {"--webhook-service", "NAME",
                   "In place of a URL: the Service that your own webhook configurations name; "
                   "default: the webhook's name",
                   &arguments->webhook.service},
                  {"--webhook-name", "NAME",
                   "Of the webhook's Secret and configurations; default: nodemark-webhook",
                   &arguments->webhook.name}},
      .run = [arguments](const Globals& globals) { return run_controller(globals, arguments); }};
  return arguments->notices.added_to(std::move(command));
}

}  // namespace nodemark::cli
