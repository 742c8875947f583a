#include "formats/labeltainter.h"

#include <algorithm>

#include "base/text.h"
#include "formats/rule_parts.h"
#include "model/keys.h"

namespace nodemark {
namespace {

using Action = MarkSpec::Action;

// In the order in which labeltainter reads them. The first six go through kListEffects twice.
constexpr std::string_view kVariables[] = {"TAINT_WITH_NOSCHEDULE_KEY",
                                           "TAINT_WITH_NOEXECUTE_KEY",
                                           "TAINT_WITH_PREFERNOSCHEDULE_KEY",
                                           "TAINT_WITH_NOSCHEDULE_KEYVALUE",
                                           "TAINT_WITH_NOEXECUTE_KEYVALUE",
                                           "TAINT_WITH_PREFERNOSCHEDULE_KEYVALUE",
                                           "CUSTOM_TAINTS",
                                           "DRY_RUN"};
constexpr std::size_t kLabelLists = 6;
constexpr auto kLists = std::span(kVariables).first<kLabelLists + 1>();
constexpr std::array kListEffects{Effect::kNoSchedule, Effect::kNoExecute,
                                  Effect::kPreferNoSchedule};
constexpr std::size_t kMostItems = 1000;

Result<MarkSpec> taint_mark(Action action, std::string_view key, std::string_view value,
                            std::optional<Effect> effect) {
  return check_writable(MarkKind::kTaint, key)
      .and_then([&] { return check_value(MarkKind::kTaint, value); })
      .map([&] {
        return MarkSpec{action, MarkKind::kTaint, Template::literal(key),
                        Template::literal(action == Action::kRemove ? "" : value), effect};
      });
}

// "key" and "key=" take the label's value, whatever it is.
Result<LabeltainterItem> parse_label_item(std::string_view text, Effect effect) {
  const std::string_view key = text.substr(0, text.find('='));
  const std::string_view value = text.substr(std::min(text.size(), key.size() + 1));
  Result<MarkSpec> mark = taint_mark(Action::kSetIfAbsent, key, value, effect);
  if (!mark) return pass_on(mark);
  LabeltainterItem item{.needs = cat("label ", value.empty() ? key : text)};
  if (value.empty()) {
    mark->value.parts = {{FieldPath::label(key)}};
    item.rule.nodes.terms = {Term{Requirement{FieldPath::label(key), Operator::kExists}}};
  } else {
    item.rule.nodes.labels.set(key, value);
  }
  item.rule.marks = {*mark};
  return item;
}

// "key=value:Effect", "key:value:Effect" or "key:Effect". A final '-' removes, as for kubectl.
Result<LabeltainterItem> parse_custom_item(std::string_view text) {
  const Action action = text.ends_with('-') ? Action::kRemove : Action::kSetIfAbsent;
  std::string spec(text.substr(0, text.size() - (action == Action::kRemove ? 1 : 0)));
  const bool lacks_effect = std::ranges::count(spec, ':') == 0 && std::ranges::count(spec, '=') < 2;
  std::ranges::replace(spec, '=', ':');
  const std::vector<std::string_view> parts = split(spec, ':');
  const bool removes_all = action == Action::kRemove && parts.size() == 1;
  if (parts.size() > 3 || (lacks_effect && !removes_all)) {
    return fail("write key=value:Effect or key:Effect");
  }
  std::optional<Effect> effect;
  if (!removes_all) {
    const Result<Effect> named = parse_effect(parts.back());
    if (!named) return pass_on(named);
    effect = *named;
  }
  return taint_mark(action, parts[0], parts.size() == 3 ? parts[1] : "", effect)
      .map([](const MarkSpec& mark) { return LabeltainterItem{.rule = {.marks = {mark}}}; });
}

Atom source_of(const LabeltainterItem& item) {
  const MarkSpec& mark = item.rule.marks.front();
  const std::string description =
      cat(mark.action == Action::kRemove ? "remove " : "",
          mark.effect ? to_string(*mark.effect) : "", " ", mark.key.start, " ", mark.value.start);
  return cat("Agent/", make_object_name(description, cat(description, "\n", item.needs)));
}

// labeltainter would add and remove such a taint at each start; an agent that stays up cannot.
void refuse_contradictions(Labeltainter& settings) {
  for (const LabeltainterItem& removal : settings.items) {
    const MarkSpec& removed = removal.rule.marks.front();
    if (removed.action != Action::kRemove) continue;
    const auto addition = std::ranges::find_if(settings.items, [&](const LabeltainterItem& item) {
      const MarkSpec& added = item.rule.marks.front();
      return added.action != Action::kRemove && added.key == removed.key &&
             (!removed.effect || removed.effect == added.effect);
    });
    if (addition == settings.items.end()) continue;
    settings.problems.push_back(
        {removal.variable,
         cat(quote(removal.text), " removes the taint that ", quote(addition->text), " in ",
             addition->variable, " adds; keep one of them, or overwrite with a NodeRule's `set`")});
  }
}

void read_list(std::size_t list, std::string_view value, Labeltainter& settings) {
  const std::string variable(kVariables[list]);
  const std::vector<std::string_view> texts = words(value);
  if (texts.size() > kMostItems) {
    return settings.problems.push_back({variable, cat("has more than ", kMostItems, " items")});
  }
  for (const std::string_view text : texts) {
    Result<LabeltainterItem> item =
        list < kLabelLists ? parse_label_item(text, kListEffects.at(list % kListEffects.size()))
                           : parse_custom_item(text);
    if (!item) {
      const bool comma = text.find(',') != std::string_view::npos;
      const std::string cause =
          comma ? "separate items with spaces, not commas" : item.error().message;
      settings.problems.push_back({variable, cat("item ", quote(text), ": ", cause)});
      continue;
    }
    item->variable = variable;
    item->text = text;
    item->rule.source = source_of(*item);
    item->rule.priority = -std::ssize(settings.items);
    item->rule.keep = true;
    item->rule.dry_run = settings.dry_run;
    const auto same = [&](const auto& other) { return other.rule.source == item->rule.source; };
    if (std::ranges::none_of(settings.items, same)) settings.items.push_back(std::move(*item));
  }
}

}  // namespace

Labeltainter read_labeltainter(const Environment& environment) {
  Labeltainter settings;
  if (const std::string given = environment("DRY_RUN").value_or(""); !trim(given).empty()) {
    const std::optional<bool> dry_run = parse_boolean(given);
    if (!dry_run) settings.problems.push_back({"DRY_RUN", quote(given) + " is not true or false"});
    settings.dry_run = dry_run.value_or(true);
  }
  for (std::size_t list = 0; list < kLists.size(); ++list) {
    const std::string variable(kLists[list]);
    read_list(list, environment(variable).value_or(""), settings);
    const std::string early_name = variable.substr(0, variable.rfind('_'));
    if (variable.ends_with("_KEY") && !environment(early_name).value_or("").empty()) {
      settings.ignored.push_back({early_name, cat("is not read; did you mean ", variable, "?")});
    }
  }
  refuse_contradictions(settings);
  if (!settings.problems.empty()) settings.items.clear();
  return settings;
}

bool is_labeltainter_config(JsonView object) {
  return object["apiVersion"].text() == "v1" && object["kind"].text() == "ConfigMap" &&
         std::ranges::any_of(object["data"].members(), [](const auto& member) {
           return member.first.starts_with("TAINT_WITH_") || member.first == kLists.back();
         });
}

Labeltainter read_labeltainter_config(JsonView config_map) {
  std::vector<Problem> mistyped, unknown;
  const Field data = Field(config_map, mistyped)["data"];
  data.reporting_to(unknown).is_map_of(kVariables);
  Labeltainter settings = read_labeltainter([&](const std::string& name) {
    const auto text = data[name].text();
    return text ? std::optional<std::string>(*text) : std::nullopt;
  });
  for (Problem& problem : settings.problems) problem.field.insert(0, "data.");
  std::ranges::move(mistyped, std::back_inserter(settings.problems));
  settings.ignored = std::move(unknown);
  if (!settings.problems.empty()) settings.items.clear();
  return settings;
}

}  // namespace nodemark
