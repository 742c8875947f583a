// Which keys and values Kubernetes accepts, and which of them nodemark may write.
#pragma once

#include <string_view>

#include "base/result.h"
#include "model/mark.h"

namespace nodemark {

inline const Atom kLedgerAnnotation = "nodemark.io/ledger";
// The members of the ledger that release 0.1.0 would take for damage.
inline const Atom kLedgerExtensionAnnotation = "nodemark.io/ledger-extension";
inline const Atom kNoticesAnnotation = "nodemark.io/notices";
inline const Atom kDrainedAnnotation = "nodemark.io/drained";
// The bootID that a gate last saw, and when it took that boot to have begun.
inline const Atom kBootAnnotation = "nodemark.io/boot";
// Keeps off the replacements of evicted pods that tolerate a stand-in.
inline const Atom kBarrierTaint = "nodemark.io/evicting";
// On a node whose notice has a turn ("true") or waits for one with a date ("waiting"), so that
// agents can list those nodes alone.
inline const Atom kNoticeTurnLabel = "nodemark.io/notice-turn";
// On a node that waits while others take their turns, so that their pods do not move to it.
inline const Atom kWaitingTaint = "nodemark.io/waiting";
// Keeps medik8s from remediating a node that is down for its turn.
inline const Atom kNoRemediationLabel = "remediation.medik8s.io/exclude-from-remediation";
inline const Atom kRebootRequiredCondition = "RebootRequired";
// On a rule or a NodeBudget: why `drain`, `cordon` or `pause` was run, and by whom.
inline constexpr const char* kReasonAnnotation = "nodemark.io/reason";
inline constexpr const char* kAuthorAnnotation = "nodemark.io/requested-by";
inline constexpr const char* kPauseAnnotation = "nodemark.io/paused";
inline constexpr const char* kLastAppliedAnnotation =
    "kubectl.kubernetes.io/last-applied-configuration";
inline const Atom kLoadBalancerLabel = "node.kubernetes.io/exclude-from-external-load-balancers";
inline const Atom kHostnameLabel = "kubernetes.io/hostname";
inline const Atom kNotReadyTaint = "node.kubernetes.io/not-ready";
inline const Atom kUnreachableTaint = "node.kubernetes.io/unreachable";
inline const Atom kUnschedulableTaint = "node.kubernetes.io/unschedulable";
inline const Atom kUninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized";

// The API server's limit on all the annotation keys and values of one object.
inline constexpr std::size_t kAnnotationBytes = 262144;
bool annotations_fit(const StringMap& annotations);

// The API server's own checks. Each error quotes the text and says what is allowed.
Result<> check_key(MarkKind kind, std::string_view key);
Result<> check_value(MarkKind kind, std::string_view value);
// An object's name: a lower-case DNS subdomain.
bool is_dns_subdomain(std::string_view text);

// Whether it is an annotation that nodemark writes as a mark, for its own purposes.
inline bool is_own_record(const MarkKey& key) {
  return key.kind == MarkKind::kAnnotation &&
         (key.name == kDrainedAnnotation || key.name == kBootAnnotation);
}

// Refuses the keys that Kubernetes or nodemark itself manages.
Result<> check_not_reserved(MarkKind kind, std::string_view key);

// The same for `setIfAbsent`, which may give a zone and a region to a node that has none.
Result<> check_not_reserved_if_absent(MarkKind kind, std::string_view key);
// What the taint tells of a node, if Kubernetes defines it.
std::optional<std::string_view> built_in_meaning(std::string_view taint_key);

// Whether the taint goes by itself, once the node has started or recovered.
bool is_passing_taint(std::string_view key);
// Whether the label grants trust, so that no value chosen by a node may lead to it.
bool is_privileged_label(std::string_view key);

// Whether NodeRestriction lets a kubelet put this label on its own Node.
bool kubelet_may_set(std::string_view label);

}  // namespace nodemark
