#include "plan/expand.h"

#include <algorithm>

#include "base/text.h"
#include "model/keys.h"

namespace nodemark {
namespace {

// Literal keys and values were checked when the rule was compiled.
Result<> check_expansion(const MarkSpec& mark, const Atom& key, const Atom& value) {
  if (!mark.key.is_literal()) {
    if (Result<> valid = check_key(mark.kind, key); !valid) return valid;
    const auto check = mark.action == MarkSpec::Action::kSetIfAbsent ? check_not_reserved_if_absent
                                                                     : check_not_reserved;
    if (Result<> allowed = check(mark.kind, key); !allowed) return allowed;
  }
  if (mark.key.is_literal() && mark.value.is_literal()) return {};
  // The older way to give a role, which kubectl and some charts still read.
  const bool names_role =
      key == "kubernetes.io/role" && (value == "master" || value == "control-plane");
  if (mark.kind == MarkKind::kLabel && (is_privileged_label(key) || names_role)) {
    return fail(cat(quote(key), " is refused: a node could grant itself this label"));
  }
  return check_value(mark.kind, value);
}

// The node's taint of this key takes the new value and effect.
void add_retaint(std::vector<Wish>& wishes, const MarkKey& key, const Atom& value,
                 const Node& node) {
  const auto old = std::ranges::find(node.taints, key.name, &Taint::key);
  if (old == node.taints.end()) return;
  wishes.push_back({key, value});
  if (!get_mark(node, key)) wishes.push_back({MarkKey::taint(key.name, old->effect)});
}

}  // namespace

Expansion expand_marks(const Rule& rule, const Node& node) {
  using Action = MarkSpec::Action;
  Expansion out;
  std::vector<Wish>& wishes = out.wishes;
  std::size_t expanded = 0;
  const StringMap* row = rule.table ? rule.table->find(rule.table->key_of(node)) : nullptr;
  for (const MarkSpec& mark : rule.marks) {
    const Result<MarkValue> key_text = mark.key.expand(node, row);
    const Result<MarkValue> value_text = mark.value.expand(node, row);
    const MarkValue name = key_text.value_or(Atom()), value = value_text.value_or(Atom());
    if (!name || !value) continue;
    Result<> valid = (key_text ? value_text : key_text).and_then([&](const MarkValue&) {
      return check_expansion(mark, *name, *value);
    });
    if (valid && mark.kind == MarkKind::kAnnotation && !mark.value.is_literal() &&
        (expanded += value->view().size()) > kAnnotationBytes) {
      valid = fail("the rule's annotations expand to more than the 256 KiB that a node may have");
    }
    if (!valid) {
      out.skipped.push_back(&mark);
      out.concerns.push_back({rule.source, Concern::Kind::kInvalid,
                              cat(to_string(mark.kind), " ", to_string(mark.key),
                                  " is skipped: ", valid.error().message)});
      continue;
    }
    const MarkKey key{mark.kind, *name, mark.effect.value_or(Effect::kNoSchedule)};
    if (mark.action == Action::kRetaint) {
      add_retaint(wishes, key, *value, node);
    } else if (mark.action != Action::kRemove) {
      wishes.push_back({key, value, mark.action == Action::kSetIfAbsent});
    } else if (mark.kind != MarkKind::kTaint || mark.effect) {
      wishes.push_back({key});
    } else {
      for (const Effect effect : kEffects) wishes.push_back({MarkKey::taint(*name, effect)});
    }
  }
  if (rule.cordon || rule.drain) wishes.push_back({MarkKey::cordon(), "true"});
  std::ranges::stable_sort(wishes, {}, &Wish::key);
  const auto same_key = [](const Wish& a, const Wish& b) { return a.key == b.key; };
  wishes.erase(std::unique(wishes.begin(), wishes.end(), same_key), wishes.end());
  return out;
}

}  // namespace nodemark
