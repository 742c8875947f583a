#include "control/controller.h"

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"

namespace nodemark::cli {
namespace {

struct Arguments {
  std::string listen;
  bool leader_elect = false;
  std::vector<std::string> nodelabeler_namespaces;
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

Task<int> run_controller(const Globals& globals, std::shared_ptr<Arguments> arguments) {
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  Controller controller(**api, {arguments->leader_elect, namespaces_of(*arguments, **api)});

  Result<net::Server> probes;
  if (!arguments->listen.empty()) probes = controller.probes().serve(arguments->listen);
  if (!probes) co_return report_error(cat("--listen: ", probes.error().message));

  log::info("controller started", {{"version", version()}});
  co_await termination_signal();
  log::info("stopping");
  co_await controller.stop();
  co_return kExitOk;
}

}  // namespace

Command controller_command() {
  auto arguments = std::make_shared<Arguments>();
  return {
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
                   &arguments->nodelabeler_namespaces}},
      .run = [arguments](const Globals& globals) { return run_controller(globals, arguments); }};
}

}  // namespace nodemark::cli
