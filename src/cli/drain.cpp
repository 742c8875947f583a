#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/holds.h"
#include "cli/on_call.h"
#include "cli/terminal.h"
#include "kube/caller.h"
#include "kube/nodes.h"
#include "kube/pods.h"

namespace nodemark::cli {
namespace {

using Reason = RuleStatus::Reason;

struct Arguments {
  std::vector<std::string> nodes;
  HandHold hold;
  std::optional<Duration> lasts;
  Duration timeout = 10min;
};

Result<StoredRule> read_rule(const kube::Reply<json::value>& object) {
  if (!object) return fail(object.error().message);
  return read_stored_rule(kNodeRule, *object, {});
}

Task<Result<StoredRule>> replace(kube::Api& api, std::string path, const json::value& rule) {
  const json::value& annotations = rule.at("metadata").at("annotations");
  const json::array patch{
      json::object{{"op", "add"}, {"path", "/spec"}, {"value", rule.at("spec")}},
      json::object{{"op", "add"}, {"path", "/metadata/annotations"}, {"value", annotations}}};
  const kube::Call call{.method = "PATCH",
                        .path = std::move(path),
                        .body = json::serialize(patch),
                        .content_type = kube::kJsonPatch};
  co_return read_rule(co_await kube::call_json(api, call));
}

// A second hold of the same nodes replaces the first, which is left in `earlier`.
Task<Result<StoredRule>> store(kube::Api& api, const json::value& rule, json::value& earlier) {
  kube::Call call{
      .method = "POST", .path = rule_collection(kNodeRule).path, .body = json::serialize(rule)};
  kube::Reply<json::value> reply = co_await kube::call_json(api, call);
  if (!reply && reply.error().code == 404)
    co_return fail("nodemark is not installed in this cluster: it has no NodeRule CRD");
  if (reply || reply.error().code != 409) co_return read_rule(reply);
  call = {.path = cat(call.path, "/", JsonView(rule)["metadata"]["name"].text())};
  reply = co_await kube::call_json(api, call);
  const Result<StoredRule> old = read_rule(reply);
  if (!old) co_return pass_on(old);
  if (nodes_held_by_hand(*old).empty())
    co_return fail(cat(old->compiled.rule.source, " exists, and is no hold by hand"));
  earlier = *reply;
  const std::optional<Time>& expires = old->compiled.rule.expires;
  report_warning(cat("this replaces the ", old->compiled.rule.drain ? "drain" : "cordon", " by ",
                     old->author, " (", old->reason, "), which was to last until ",
                     expires ? format_time(*expires) : "`nodemark uncordon`"));
  co_return co_await replace(api, call.path, rule);
}

// What was refused must not go ahead later, when no one expects it.
Task<Result<>> withdraw(kube::Api& api, const StoredRule& made, const json::value& earlier) {
  if (!earlier.is_null()) {
    const Result<StoredRule> restored = co_await replace(api, made.address.path(), earlier);
    co_return restored ? Result<>() : pass_on(restored);
  }
  const kube::Reply<> deleted = co_await delete_rule(api, made.address, made.generation);
  co_return deleted ? Result<>() : fail(deleted.error().message);
}

// So that they do not pile up.
Task<> delete_expired_holds(kube::Api& api) {
  const kube::Reply<StoredRules> stored = co_await list_stored_rules(api);
  if (!stored) co_return;
  for (const StoredRule& rule : stored->rules) {
    const bool spent = rule.posted && rule.posted->generation == rule.generation &&
                       rule.posted->status.reason == Reason::kExpired;
    if (spent && !nodes_held_by_hand(rule).empty())
      co_await delete_rule(api, rule.address, rule.generation);
  }
}

Task<kube::Reply<std::vector<Pod>>> pods_left(kube::Api& api, const HandHold& hold) {
  const std::set<Atom> nodes(hold.nodes.begin(), hold.nodes.end());
  const std::function<bool(const Pod&)> is_left = [&](const Pod& pod) {
    return pod.is_workload() && nodes.contains(pod.node);
  };
  co_return co_await kube::list_pods_on(api, nodes, is_left);
}

Task<> show_progress(kube::Api& api, const HandHold& hold) {
  const kube::Reply<std::vector<Pod>> pods = co_await pods_left(api, hold);
  if (!pods) co_return;
  std::set<Atom> busy;
  for (const Pod& pod : *pods) busy.insert(pod.node);
  log::set_status_line(
      progress_bar(hold.nodes.size() - busy.size(), hold.nodes.size(), pods->size()));
}

// Someone may be about to pull a disk, so a replacement that tolerates the cordon and has come back
// fails the drain. nodemark's own replica loses nothing by that.
Task<int> report_drained(kube::Api& api, const HandHold& hold) {
  const kube::Reply<std::vector<Pod>> pods = co_await pods_left(api, hold);
  if (!pods) report_warning("cannot check that no pod has come back: " + pods.error().message);
  std::map<Atom, std::vector<std::string>> back;
  for (const Pod& pod : pods.value_or(std::vector<Pod>())) {
    if (!pod.deleted_by && pod.labels.get("app.kubernetes.io/name") != "nodemark")
      back[pod.node].push_back(to_string(pod.id));
  }
  for (const Atom& name : hold.nodes) {
    if (back.contains(name)) {
      report_error(cat("node ", name, " is cordoned, but not empty: the cordon does not keep off ",
                       some_of(back[name]),
                       "; take the toleration or the nodeName away, and delete the pod"));
    } else {
      print(cat("node/", name, " drained\n"));
    }
  }
  co_return back.empty() ? kExitOk : kExitFailure;
}

// Tells of what is in the way. Ends with the status that will not change by itself.
Task<Result<RuleStatus>> follow(kube::Api& api, const StoredRule& made,
                                const Arguments& arguments) {
  const kube::Call get{.path = made.address.path()};
  std::string told;
  for (const SteadyTime began = steady_now(); steady_now() < began + arguments.timeout;) {
    const Result<StoredRule> rule = read_rule(co_await kube::call_json(api, get));
    if (!rule) co_return pass_on(rule);
    const bool seen = rule->posted && rule->posted->generation >= made.generation;
    const RuleStatus status =
        seen ? rule->posted->status : RuleStatus{.reason = Reason::kProgressing};
    if (status.ready() || status.stalled()) co_return status;
    const bool slow = steady_now() > began + 5s;
    if (seen && (slow || status.reason != Reason::kProgressing) &&
        std::exchange(told, status.message) != status.message) {
      log::set_status_line({});
      print(cat(to_string(status.reason), ": ", printable(status.message), "\n"), stderr);
    }
    if (arguments.hold.drain && is_terminal(stderr)) co_await show_progress(api, arguments.hold);
    co_await sleep_for(std::clamp(std::chrono::floor<Duration>(steady_now() - began) / 8,
                                  Duration(20ms), Duration(1s)));
  }
  co_return fail(cat("the time is up, but ", made.compiled.rule.source,
                     " goes on; see `nodemark status`, or end it with `nodemark uncordon`"));
}

Task<Result<>> fill_in(kube::Api& api, Arguments& arguments) {
  for (const Atom& name : arguments.hold.nodes) {
    const kube::Reply<Node> node = co_await kube::get_node(api, name);
    if (!node) co_return fail(node.error().message);
  }
  const kube::Reply<kube::Caller> caller = co_await kube::who_am_i(api);
  if (!caller) co_return fail(caller.error().message);
  arguments.hold.author = caller->name;
  if (arguments.lasts) arguments.hold.expires = caller->server_time + 1s + *arguments.lasts;
  co_return Result<>();
}

Task<int> run_hold(const Globals& globals, std::shared_ptr<Arguments> arguments) {
  HandHold& hold = arguments->hold;
  const Result<std::vector<Atom>> names =
      check_reason(hold.reason).and_then([&] { return node_names(arguments->nodes); });
  if (!names) co_return report_error(names.error().message, kExitUsage);
  if (arguments->lasts == 0s)
    co_return report_error("--for is 0; leave it out for a hold with no end", kExitUsage);
  hold.nodes = *names;
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  const Result<> known = co_await fill_in(**api, *arguments);
  if (!known) co_return report_error(known.error().message);
  co_await delete_expired_holds(**api);
  const json::value wanted = rule_for(hold);
  json::value earlier;
  const Result<StoredRule> made = co_await store(**api, wanted, earlier);
  if (!made) co_return report_error(made.error().message);
  print(cat(made->compiled.rule.source, " holds ", count_of(hold.nodes.size(), "node"), " until ",
            hold.expires ? format_time(*hold.expires) : "`nodemark uncordon`", "\n"));
  if (!co_await check_controller(**api, "the nodes stay in service until one is"))
    co_return kExitFailure;

  const Result<RuleStatus> status = co_await follow(**api, *made, *arguments);
  log::set_status_line({});
  if (!status) co_return report_error(status.error().message);
  if (status->reason == Reason::kExpired)
    co_return report_error("the hold has expired before its work was done");
  if (status->stalled()) {
    const Result<> withdrawn = co_await withdraw(**api, *made, earlier);
    if (!withdrawn)
      co_return report_error("refused, but not withdrawn: " + withdrawn.error().message);
    if (status->reason != Reason::kOverLimit)
      co_return report_error("withdrawn, since " + status->message);
    co_return report_error(cat("withdrawn, since ", split(status->message, ';').front(),
                               "; to go ahead, add --allow-stranding"));
  }
  if (hold.drain) co_return co_await report_drained(**api, hold);
  for (const Atom& name : hold.nodes) print(cat("node/", name, " cordoned\n"));
  co_return kExitOk;
}

Command hold_command(const std::shared_ptr<Arguments>& arguments) {
  return {
      .options =
          {{.names = "NODE", .help = "The nodes", .target = &arguments->nodes, .required = true},
           reason_option(arguments->hold.reason),
           {"--for", "DURATION", "Give the nodes back after this long, such as 4h or 2d",
            &arguments->lasts},
           {"--timeout", "DURATION", "How long to follow it; default 10m", &arguments->timeout},
           {"--allow-stranding", "", "Even if a workload is left with no node to run on",
            &arguments->hold.allow_stranding}},
      .run = [arguments](const Globals& globals) { return run_hold(globals, arguments); }};
}

}  // namespace

Command drain_command() {
  const auto arguments = std::make_shared<Arguments>();
  arguments->hold.drain = true;
  Command command = hold_command(arguments);
  command.name = "drain";
  command.summary = "Take nodes out of service, with a reason, and move their pods";
  command.details = R"(Examples:
  nodemark drain n1 --reason "new disk" --for 4h    n1 comes back by itself
  nodemark drain n1 n2 --reason "INC-2107"          They stay out until `nodemark uncordon`

It makes a NodeRule, so the drain goes on if this command ends, and outlasts reboots.)";
  command.options.push_back({"--delete-local-data", "",
                             "Also evict pods that have an emptyDir volume or no owner",
                             &arguments->hold.delete_local_data});
  return command;
}

Command cordon_command() {
  Command command = hold_command(std::make_shared<Arguments>());
  command.name = "cordon";
  command.summary = "Keep new pods off nodes, with a reason";
  command.details = R"(Examples:
  nodemark cordon n1 --reason "flapping link" --for 2d

It makes a NodeRule, so the cordon outlasts reboots. `nodemark uncordon` ends it.)";
  return command;
}

}  // namespace nodemark::cli
