#include "model/mark.h"

#include <algorithm>

#include "base/text.h"

namespace nodemark {
namespace {

void set_taint(std::vector<Taint>& taints, const MarkKey& key, const MarkValue& value) {
  const auto place = std::ranges::find_if(taints, [&](const Taint& taint) {
    return taint.key == key.name && taint.effect == key.effect;
  });
  if (place == taints.end()) {
    if (value) taints.push_back({key.name, *value, key.effect});
  } else if (!value) {
    taints.erase(place);
  } else if (place->value != *value) {
    *place = {key.name, *value, key.effect};
  }
}

}  // namespace

std::string_view to_string(MarkKind kind) {
  constexpr std::array<std::string_view, 4> kNames{"label", "annotation", "taint", "cordon"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string to_string(const MarkKey& key) {
  return key.kind == MarkKind::kTaint ? cat(key.name, ":", to_string(key.effect)) : key.name.str();
}

std::string describe(const MarkKey& key) {
  return key.kind == MarkKind::kCordon ? "cordon" : cat(to_string(key.kind), " ", to_string(key));
}

std::string shown(const MarkValue& value) { return value ? quote(*value) : "absent"; }

MarkValue get_mark(const Node& node, const MarkKey& key) {
  if (key.kind == MarkKind::kLabel) return node.labels.get(key.name);
  if (key.kind == MarkKind::kAnnotation) return node.annotations.get(key.name);
  if (key.kind == MarkKind::kCordon) return node.unschedulable ? MarkValue("true") : std::nullopt;
  const Taint* taint = node.find_taint(key.name, key.effect);
  return taint != nullptr ? MarkValue(taint->value) : std::nullopt;
}

void set_mark(Node& node, const MarkKey& key, const MarkValue& value) {
  switch (key.kind) {
    case MarkKind::kLabel:
      return node.labels.set(key.name, value);
    case MarkKind::kAnnotation:
      return node.annotations.set(key.name, value);
    case MarkKind::kTaint:
      return set_taint(node.taints, key, value);
    case MarkKind::kCordon:
      node.unschedulable = value.has_value();
  }
}

}  // namespace nodemark
