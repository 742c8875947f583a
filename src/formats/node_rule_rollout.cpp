#include "base/text.h"
#include "formats/rule_parts.h"

namespace nodemark {
namespace {

constexpr std::size_t kMostWindows = 16, kMostDays = 14, kLongestRound = 63;

Window read_window(const Field& field) {
  Window window;
  if (!field.is_map_of({"days", "start", "end", "timeZone"})) return window;
  if (field["days"]) window.days.reset();
  for (const Field& day : choices_in(field["days"], kMostDays))
    window.days |= day.parsed(parse_days).value_or(Days());
  const auto start = field["start"].required().parsed(parse_time_of_day);
  const auto end = field["end"].required().parsed(parse_time_of_day);
  if (start == 24h) field["start"].refuse("is the end of the day; write 0:00 on the next");
  if (start && start == end)
    field["end"].refuse(
        "is the same as start, so the window has no length; a whole day is 0:00 to 24:00");
  window.start = start.value_or(0s);
  window.end = end.value_or(0s);
  window.zone = field["timeZone"].required().parsed(parse_time_zone).value_or(Atom());
  return window;
}

Atom read_round(const Field& field) {
  if (const auto number = field.value().integer()) return cat(*number);
  const std::string_view text = field.text().value_or("");
  if (text.size() > kLongestRound)
    field.refuse(cat("is longer than ", kLongestRound, " characters"));
  return text;
}

bool takes_node_out(const Rule& rule) {
  return rule.cordon || std::ranges::any_of(rule.marks, [](const MarkSpec& mark) {
           return mark.action != MarkSpec::Action::kRemove && mark.effect == Effect::kNoExecute;
         });
}

}  // namespace

void read_rollout(const Field& spec, Rule& rule) {
  const Field field = spec["rollout"];
  const bool reboots = spec["reboot"].boolean().value_or(false);
  if (!field.is_map_of(
          {"until", "round", "groupBy", "windows", "waitForPods", "settle", "timeout"}) &&
      !reboots)
    return;
  Rollout& rollout = rule.rollout.emplace();
  rollout.reboots = reboots;
  const auto until = field["until"].one_of({"Rebooted", "Done"});
  if (until || reboots)
    rollout.until = until == "Done" ? Rollout::Until::kDone : Rollout::Until::kRebooted;
  if (reboots && until == "Done")
    field["until"].refuse("must be Rebooted, or left out, since the rule reboots");
  if (until && !takes_node_out(rule)) {
    field["until"].refuse(
        "has nothing to wait for, since the rule disrupts nothing; add drain, cordon or a "
        "NoExecute taint");
  }
  if (rule.gives_nodes_back() && rule.gate)
    spec["gate"].refuse("would be there only during a turn; give it a rule of its own");
  rollout.round = read_round(field["round"]);
  if (field["round"] && !field["until"] && !reboots)
    field["round"].refuse("needs until, since otherwise the marks stay");
  rollout.group_by = read_key(field["groupBy"], MarkKind::kLabel).value_or("");
  for (const Field& entry : choices_in(field["windows"], kMostWindows))
    rollout.windows.push_back(read_window(entry));
  rule.disruption.wait_for_pods = read_labels(field["waitForPods"]);
  rollout.settle = read_duration(field["settle"]).value_or(0s);
  rollout.timeout = read_duration(field["timeout"]).value_or(rollout.timeout);
  if (rollout.timeout == 0s)
    field["timeout"].refuse("would halt every turn at once; give a longer one");
}

}  // namespace nodemark
