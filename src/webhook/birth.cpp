#include "webhook/birth.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "kube/patch.h"
#include "model/keys.h"
#include "plan/planner.h"

namespace nodemark::webhook {
namespace {

// With managed fields that repeat its keys, a larger patch could pass etcd's limit on an object.
constexpr std::size_t kLargestPatch = std::size_t{512} << 10U;

// The API server parses the values of these, and refuses a node if it does not like them.
std::span<const MarkKey> parsed_annotations() {
  static const std::array kKeys{
      MarkKey::annotation("scheduler.alpha.kubernetes.io/preferAvoidPods"),
      MarkKey::annotation("scheduler.alpha.kubernetes.io/taints")};
  return kKeys;
}

Result<> check_mark(MarkKind kind, const Atom& key, const Atom& value) {
  const Result<> valid = check_key(kind, key);
  return valid ? check_value(kind, value) : valid;
}

Result<> check_labels(const StringMap& before, const StringMap& after) {
  for (const auto& [key, value] : after) {
    if (before.get(key) == value) continue;
    if (!kubelet_may_set(key)) return fail(cat("a kubelet may not set the label ", quote(key)));
    if (Result<> valid = check_mark(MarkKind::kLabel, key, value); !valid) return valid;
  }
  return {};
}

Result<> check_annotations(const StringMap& before, const StringMap& after) {
  for (const auto& [key, value] : after) {
    if (before.get(key) == value) continue;
    if (std::ranges::count(parsed_annotations(), key, &MarkKey::name) > 0) {
      return fail(cat("the API server may refuse the value of ", quote(key)));
    }
    if (Result<> valid = check_mark(MarkKind::kAnnotation, key, value); !valid) return valid;
  }
  if (!annotations_fit(after)) return fail("the annotations would be larger than 256 KiB");
  return {};
}

Result<> check_taints(const std::vector<Taint>& taints) {
  std::set<std::pair<Atom, Effect>> seen;
  for (const Taint& taint : taints) {
    if (!seen.emplace(taint.key, taint.effect).second) {
      return fail(cat("the taint ", quote(to_string(taint)), " would be there twice"));
    }
    if (Result<> valid = check_mark(MarkKind::kTaint, taint.key, taint.value); !valid) return valid;
  }
  return {};
}

Node without_records(const Node& node) {
  Node clean = node;
  for (const auto& [key, value] : node.annotations) {
    if (!check_not_reserved(MarkKind::kAnnotation, key)) clean.annotations.set(key, std::nullopt);
  }
  clean.labels.set(kNoticeTurnLabel, std::nullopt);
  return clean;
}

Result<Birthmarks> apply_rules(const Knowledge& known, const Node& brought, const Node& clean,
                               Time now) {
  const NodePlan plan = plan_node(*known.rules, clean,
                                  {.now = now,
                                   .mode = PlanContext::Mode::kRegistration,
                                   .daemon_sets = known.daemon_sets,
                                   .withheld = parsed_annotations(),
                                   .memory = known.memory});
  if (const Result<> valid = check_admissible(clean, plan.after); !valid) return pass_on(valid);
  Birthmarks marks{kube::node_patch(brought, plan.after), plan.changes.size()};
  if (marks.patch.size() > kLargestPatch) return fail("the patch would be larger than 512 KiB");
  return marks;
}

}  // namespace

Birthmarks mark_at_birth(const Knowledge& known, Node node, Time now) {
  node.uid = {};  // The server assigns it later.
  const Node clean = without_records(node);
  Result<Birthmarks> marks = fail("the rules have not been read yet");
  if (known.rules != nullptr) marks = apply_rules(known, node, clean, now);
  if (marks) return std::move(*marks);
  return {.patch = kube::node_patch(node, clean), .withheld = marks.error()};
}

Result<> check_admissible(const Node& before, const Node& after) {
  Result<> valid = check_labels(before.labels, after.labels);
  if (valid) valid = check_annotations(before.annotations, after.annotations);
  return valid ? check_taints(after.taints) : valid;
}

}  // namespace nodemark::webhook
