#include "control/rules/posted_status.h"

namespace nodemark {
namespace {

std::set<Atom> read_keys(JsonView list) {
  std::set<Atom> keys;
  for (const JsonView key : list.items()) keys.insert(key.text());
  return keys;
}

json::array keys_as_json(const std::set<Atom>& keys) {
  json::array list;
  for (const Atom& key : keys) list.emplace_back(key.view());
  return list;
}

Departure read_departure(JsonView entry) {
  Departure read{entry["name"].text(), entry["uid"].text(), entry["since"].time().value_or(Time())};
  read.done = entry["done"].is_true();
  for (const JsonView one : entry["displaced"].items()) {
    read.displaced.push_back({{one["namespace"].text(), one["kind"].text(), one["name"].text()},
                              one["ready"].integer().value_or(0),
                              one["unready"].integer().value_or(0)});
  }
  return read;
}

RuleMemory read_memory(JsonView status) {
  RuleMemory memory{.was_synced = status["wasSynced"].is_true()};
  for (const JsonView entry : status["deletedNodes"].items())
    memory.departures.push_back(read_departure(entry));
  const JsonView hold = status["hold"];
  if (!hold) return memory;
  memory.hold = {hold["overLimit"].is_true(),
                 hold["stranding"].is_true() ? std::optional(Time()) : std::nullopt,
                 read_keys(hold["neededLabels"]), read_keys(hold["keptTaints"])};
  return memory;
}

json::value hold_as_json(const std::optional<Hold>& hold) {
  if (!hold) return nullptr;
  return json::object{{"overLimit", hold->over_limit},
                      {"stranding", hold->stranded_at.has_value()},
                      {"neededLabels", keys_as_json(hold->needed_labels)},
                      {"keptTaints", keys_as_json(hold->kept_taints)}};
}

}  // namespace

RuleMemory as_posted(RuleMemory memory) {
  memory.edited = {};
  if (memory.hold && memory.hold->stranded_at) memory.hold->stranded_at = Time();
  return memory;
}

std::optional<PostedStatus> read_posted_status(JsonView object) {
  const JsonView status = object["status"];
  JsonView ready, stalled;
  for (const JsonView condition : status["conditions"].items()) {
    if (condition["type"].text() == "Ready") ready = condition;
    if (condition["type"].text() == "Stalled") stalled = condition;
  }
  const std::optional<RuleStatus::Reason> reason = parse_reason(ready["reason"].text());
  if (!reason) return std::nullopt;
  const auto count = [](JsonView number) {
    return static_cast<std::size_t>(number.integer().value_or(0));
  };
  PostedStatus posted{status["observedGeneration"].integer().value_or(0),
                      {count(status["matchedNodes"]), count(status["syncedNodes"]), *reason,
                       ready["message"].string()},
                      read_memory(status),
                      ready["lastTransitionTime"].time().value_or(Time()),
                      stalled["lastTransitionTime"].time().value_or(Time())};
  if (const JsonView rollout = status["rollout"]) {
    posted.status.rollout = {count(rollout["done"]), count(rollout["inTurn"]),
                             count(rollout["waiting"]), rollout["nextWindow"].time()};
  }
  for (const JsonView entry : status["blockedNodes"].items())
    posted.status.blockers[entry["name"].text()] = entry["by"].string();
  if (*reason == RuleStatus::Reason::kSynced) posted.memory.was_synced = true;
  return posted;
}

json::object condition_as_json(std::string_view type, bool holds, std::string_view reason,
                               std::string_view message, std::int64_t generation, Time since) {
  return {{"type", type},
          {"status", holds ? "True" : "False"},
          {"reason", reason},
          {"message", message},
          {"observedGeneration", generation},
          {"lastTransitionTime", format_time(since)}};
}

json::object progress_as_json(const RolloutProgress& progress) {
  return {{"progress", to_string(progress)},
          {"done", progress.done},
          {"inTurn", progress.in_turn},
          {"waiting", progress.waiting},
          {"nextWindow",
           progress.next_window ? json::value(format_time(*progress.next_window)) : json::value()}};
}

json::value departures_as_json(std::span<const Departure> departures) {
  json::array list;
  for (const auto& [node, uid, since, displaced, done] : departures) {
    json::array owners;
    for (const auto& [owner, ready, unready] : displaced) {
      owners.push_back(json::object{{"namespace", owner.ns.view()},
                                    {"kind", owner.kind.view()},
                                    {"name", owner.name.view()},
                                    {"ready", ready},
                                    {"unready", unready}});
    }
    list.push_back(json::object{{"name", node.view()},
                                {"uid", uid.view()},
                                {"since", format_time(since)},
                                {"displaced", std::move(owners)},
                                {"done", done}});
  }
  return list.empty() ? json::value() : json::value(std::move(list));
}

json::object status_as_json(const PostedStatus& posted) {
  const RuleStatus& status = posted.status;
  const std::string_view reason = to_string(status.reason);
  json::array blocked, conditions;
  for (const auto& [name, by] : status.blockers)
    blocked.push_back(json::object{{"name", name.view()}, {"by", by}});
  conditions.emplace_back(condition_as_json("Ready", status.ready(), reason, status.message,
                                            posted.generation, posted.since));
  conditions.emplace_back(condition_as_json("Stalled", status.stalled(), reason,
                                            status.stalled() ? status.message : "",
                                            posted.generation, posted.stalled_since));
  return {{"observedGeneration", posted.generation},
          {"matchedNodes", status.matched},
          {"syncedNodes", status.synced},
          {"conditions", std::move(conditions)},
          {"rollout", status.rollout ? progress_as_json(*status.rollout) : json::value()},
          {"blockedNodes", blocked.empty() ? json::value() : json::value(std::move(blocked))},
          {"wasSynced", posted.memory.was_synced},
          {"deletedNodes", departures_as_json(posted.memory.departures)},
          {"hold", hold_as_json(posted.memory.hold)}};
}

}  // namespace nodemark
