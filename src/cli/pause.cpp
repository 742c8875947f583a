#include "base/text.h"
#include "cli/commands.h"
#include "cli/holds.h"
#include "cli/on_call.h"
#include "cli/terminal.h"
#include "control/rules/budget_cache.h"
#include "kube/caller.h"
#include "model/keys.h"

namespace nodemark::cli {
namespace {

struct Arguments {
  std::optional<std::string> rule;
  std::string reason;
};

RuleAddress pause_budget() { return {&kNodeBudget, {{}, kPauseBudget}}; }

// With no note, it ends the pause.
json::object pause_patch(const std::optional<std::string>& note) {
  json::object patch;
  object_at(object_at(patch, "metadata"), "annotations")[kPauseAnnotation] =
      note ? json::value(*note) : json::value();
  object_at(patch, "spec")["paused"] = note ? json::value(true) : json::value();
  return patch;
}

void warn_of_replacing(const Atom& note) {
  if (!note.empty()) report_warning(cat("this replaces the pause ", note));
}

Task<Result<>> set_rule(kube::Api& api, const StoredRules& stored, const std::string& given,
                        const json::object& patch) {
  const std::string_view name = without_kind(given, "noderule");
  const StoredRule* rule = stored.find(cat("NodeRule/", name));
  if (rule == nullptr) {
    std::vector<std::string_view> names;
    for (const StoredRule& one : stored.rules) names.push_back(one.address.id.name);
    const auto near = nearest(name, names);
    co_return fail(cat("there is no NodeRule ", quote(name),
                       near && near != name ? cat("; did you mean ", *near, "?") : ""));
  }
  if (rule->compiled.rule.paused && patch.at("spec").at("paused").is_bool())
    warn_of_replacing(rule->compiled.rule.pause_note);
  const kube::Reply<json::value> reply = co_await merge_patch(api, rule->address.path(), patch);
  if (!reply) co_return fail(reply.error().message);
  // A server drops what its CRD does not know.
  if (patch.at("spec").at("paused").is_bool() && !JsonView(*reply)["spec"]["paused"].is_true())
    co_return fail("the cluster's NodeRule CRD is too old to pause a rule; upgrade it");
  co_return Result<>();
}

Task<Result<>> pause_all(kube::Api& api, json::object budget) {
  object_at(object_at(budget, "spec"), "nodes")["all"] = true;
  kube::Reply<json::value> reply = co_await merge_patch(api, pause_budget().path(), budget);
  if (!reply && reply.error().code == 404) {
    budget["apiVersion"] = kNodeBudget.api_version();
    budget["kind"] = kNodeBudget.kind;
    object_at(budget, "metadata")["name"] = kPauseBudget.view();
    const kube::Call create{.method = "POST",
                            .path = rule_collection(kNodeBudget).path,
                            .body = json::serialize(budget)};
    reply = co_await kube::call_json(api, create);
  }
  if (!reply)
    co_return fail(reply.error().code == 404 ? "the cluster has no NodeBudget CRD; install it"
                                             : reply.error().message);
  co_return Result<>();
}

Task<> name_other_pauses(kube::Api& api) {
  const kube::Reply<StoredRules> rules = co_await list_stored_rules(api);
  for (const Rule& rule : rules ? rules->valid_rules() : std::vector<Rule>()) {
    if (rule.paused) report_warning(cat(rule.source, ": ", describe_pause(rule)));
  }
  const kube::Reply<StoredBudgets> budgets = co_await list_stored_budgets(api);
  for (const auto& [name, stored] : budgets.value_or(StoredBudgets())) {
    if (stored.compiled.budget.paused) report_warning(describe_pause(stored.compiled.budget));
  }
}

Task<Result<>> set_pause(kube::Api& api, const Arguments& arguments, bool pauses) {
  std::optional<std::string> note;
  if (pauses) {
    const kube::Reply<kube::Caller> caller = co_await kube::who_am_i(api);
    note = cat(caller ? cat("by ", caller->name, " ") : "", "(", arguments.reason, ")");
  }
  const json::object patch = pause_patch(note);
  if (arguments.rule) {
    const kube::Reply<StoredRules> stored = co_await list_stored_rules(api);
    if (!stored) co_return fail(stored.error().message);
    co_return co_await set_rule(api, *stored, *arguments.rule, patch);
  }
  const kube::Reply<StoredBudgets> budgets = co_await list_stored_budgets(api);
  const bool was_paused = budgets && budgets->contains(kPauseBudget);
  if (pauses && was_paused) warn_of_replacing(budgets->at(kPauseBudget).compiled.budget.pause_note);
  if (!pauses && budgets && !was_paused) report_warning("there was no pause of all nodes");
  if (pauses) co_return co_await pause_all(api, patch);
  const RuleAddress budget = pause_budget();
  const kube::Reply<> deleted = co_await delete_rule(api, budget);
  if (!deleted) co_return fail(deleted.error().message);
  co_return Result<>();
}

Task<int> run_pause(const Globals& globals, std::shared_ptr<Arguments> arguments, bool pauses) {
  if (const Result<> valid = check_reason(arguments->reason); pauses && !valid)
    co_return report_error(valid.error().message, kExitUsage);
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  const Result<> set = co_await set_pause(**api, *arguments, pauses);
  if (!set) co_return report_error(set.error().message);
  print(cat(
      arguments->rule ? cat("NodeRule/", without_kind(*arguments->rule, "noderule")) : "all nodes",
      pauses ? " paused\n" : " resumed\n"));
  if (!pauses) co_await name_other_pauses(**api);
  co_await check_controller(**api, "this is stored for the next one");
  co_return kExitOk;
}

}  // namespace

Command pause_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "pause",
      .summary = "Stop all new disruption and eviction, or one rule's",
      .details = R"(Examples:
  nodemark pause --reason "INC-2107"            Every rule and notice, on every node
  nodemark pause reboots --reason "sales week"  Only the rule "reboots"

Marks are still repaired, and a machine that is about to go is still drained.)",
      .options = {{"RULE", "", "A NodeRule", &arguments->rule}, reason_option(arguments->reason)},
      .run = [arguments](const Globals& globals) { return run_pause(globals, arguments, true); }};
}

Command resume_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "resume",
      .summary = "End what `pause` began",
      .details = R"(Examples:
  nodemark resume            Ends the pause of all nodes, and names any other
  nodemark resume reboots)",
      .options = {{"RULE", "", "A NodeRule", &arguments->rule}},
      .run = [arguments](const Globals& globals) { return run_pause(globals, arguments, false); }};
}

}  // namespace nodemark::cli
