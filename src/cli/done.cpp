#include "base/text.h"
#include "cli/commands.h"
#include "cli/on_call.h"
#include "cli/terminal.h"
#include "kube/nodes.h"
#include "plan/phase.h"

namespace nodemark::cli {
namespace {

struct Arguments {
  std::vector<std::string> nodes;
};

Result<Node> with_turn_ended(Node node) {
  Result<Ledger> ledger = read_ledger(node).and_then(end_turn);
  if (!ledger) return fail(cat("node ", node.name, ": ", ledger.error().message));
  write_ledger(*ledger, node);
  return node;
}

// The wait for a deleted node's pods is in the status of its rule.
json::object with_departure_ended(const Atom& node, const StoredRule& rule) {
  std::vector<Departure> departures = rule.posted.value_or(PostedStatus()).memory.departures;
  json::object patch;
  if (std::ranges::count(departures, node, &Departure::node) == 0) return patch;
  for (Departure& one : departures) one.done = one.done || one.node == node;
  object_at(patch, "status")["deletedNodes"] = departures_as_json(departures);
  return patch;
}

Task<int> run_done(const Globals& globals, std::shared_ptr<Arguments> arguments) {
  const Result<std::vector<Atom>> names = node_names(arguments->nodes);
  if (!names) co_return report_error(names.error().message, kExitUsage);
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  const std::function<Result<Node>(Node)> edit = with_turn_ended;
  int status = kExitOk;
  for (const Atom& name : *names) {
    const Result<> edited = co_await kube::edit_node(**api, name, edit);
    const std::function<json::object(const StoredRule&)> patch_for =
        std::bind_front(with_departure_ended, name);
    const std::string subresource = "/status";
    kube::Reply<std::vector<StoredRule>> departed;
    if (!edited) departed = co_await edit_rules(**api, patch_for, subresource);
    if (edited || (departed && !departed->empty())) {
      print(cat("node/", name, ": done\n"));
    } else {
      status = report_error(edited.error().message);
      if (!departed) report_error(departed.error().message);
    }
  }
  co_await check_controller(**api,
                            "nothing moves on until one does, or `nodemark apply` is running");
  co_return status;
}

}  // namespace

Command done_command() {
  auto arguments = std::make_shared<Arguments>();
  return {.name = "done",
          .summary = "End a node's turn, or the wait for its evicted pods",
          .details = R"(Examples:
  nodemark done n1    The work on n1 is finished, or n1 is to hold nothing up any longer

Under `until: Done`, a drained node goes back into service once it is Ready. Any other turn ends at
once, whatever state the node is in. A node of the control plane that waits for a deleted peer may
then have its turn.)",
          .options = {{.names = "NODE",
                       .help = "The nodes",
                       .target = &arguments->nodes,
                       .required = true}},
          .run = [arguments](const Globals& globals) { return run_done(globals, arguments); }};
}

}  // namespace nodemark::cli
