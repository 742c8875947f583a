#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "kube/nodes.h"
#include "model/keys.h"
#include "plan/notices.h"

namespace nodemark::cli {
namespace {

struct Arguments {
  std::string node, kind;
  std::optional<Duration> in;
  bool cancel = false;
};

// A node has one notice of each kind by hand, so giving it again moves its time.
Result<Node> with_notice(Node node, NoticeKind kind, std::optional<Duration> in, bool cancel) {
  Result<std::vector<Notice>> notices = read_notices(node);
  if (!notices) return fail(cat("node ", node.name, ": ", notices.error().message));
  if (cancel && !cancel_notices(*notices, kind, whole_seconds(wall_now()))) {
    return fail(cat("node ", node.name, " has no ", to_string(kind), " notice to end"));
  }
  if (!cancel) {
    std::erase_if(*notices, [&](const Notice& notice) {
      return notice.receiver == Receiver::kManual && notice.kind == kind;
    });
    if (notices->size() >= kMostNotices)
      return fail(cat("node ", node.name, " has too many notices"));
    const Time now = whole_seconds(wall_now());
    Notice notice{.id = to_lower(to_string(kind)),
                  .kind = kind,
                  .description = "Given by hand",
                  .issued = now};
    if (in) notice.at = wall_now() + *in;
    notice = settle_notices({}, {Receiver::kManual, {notice}}, node, {}, now).at(0);
    notice.announced = false;  // The controller takes it up, with its own settings.
    notices->push_back(std::move(notice));
  }
  node.annotations.set(kNoticesAnnotation, encode_notices(*notices));
  return node;
}

Task<int> run_notify(const Globals& globals, std::shared_ptr<Arguments> arguments) {
  const Result<NoticeKind> kind = parse_notice_kind(arguments->kind);
  if (!kind) co_return report_error(kind.error().message);
  if (arguments->in && arguments->cancel) {
    co_return report_error("--in does not go with --cancel", kExitUsage);
  }
  const Result<Atom> named = node_name(arguments->node);
  if (!named) co_return report_error(named.error().message, kExitUsage);
  const Atom& name = *named;
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  const std::function<Result<Node>(Node)> edit = [&](Node node) {
    return with_notice(std::move(node), *kind, arguments->in, arguments->cancel);
  };
  const Result<> edited = co_await kube::edit_node(**api, name, edit);
  if (!edited) co_return report_error(edited.error().message);
  print(cat("node/", name, ": ", to_string(*kind), " notice ",
            arguments->cancel ? "cancelled\n" : "stored, for the controller to act on\n"));
  co_return kExitOk;
}

}  // namespace

Command notify_command() {
  auto arguments = std::make_shared<Arguments>();
  return {.name = "notify",
          .summary = "Give a node a notice by hand, or end any notice",
          .details = R"(Examples:
  nodemark notify n1 Preemption              Act now, as the controller would on a spot notice
  nodemark notify n1 Maintenance --in 2h     Act from the controller's --maintenance-lead before
  nodemark notify n1 Maintenance --cancel    End it, whoever gave it, and take back what it set

A running controller acts on the notice. It is never urgent, so budgets and the brake hold. A
Preemption, ScaleIn or Shutdown drains at once, with or without --in, as a cloud's would. A notice
ends when it is cancelled or the node reboots.

--cancel also ends a cloud's notice, for good. The cloud is not told, and may still take the machine.)",
          .options =
              {{.names = "NODE", .help = "The node", .target = &arguments->node, .required = true},
               {.names = "KIND",
                .help = "Preemption, ScaleIn, Shutdown, Maintenance, Rebalance or Pause",
                .target = &arguments->kind,
                .required = true},
               {"--in", "DURATION",
                "When the event happens. Only Maintenance and Pause wait for it", &arguments->in},
               {"--cancel", "", "End the node's notices of this kind", &arguments->cancel}},
          .run = [arguments](const Globals& globals) { return run_notify(globals, arguments); }};
}

}  // namespace nodemark::cli
