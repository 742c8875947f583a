// No pod goes by `nodemark taint` unless the user has seen it listed and agreed, or gave --yes.
#pragma once

#include <cstdint>
#include <cstdio>
#include <span>
#include <unordered_set>
#include <vector>

#include "kube/api.h"
#include "plan/impact.h"

namespace nodemark::cli {

// One node's change of taints.
struct Retaint {
  struct Casualty {
    Pod pod;
    Fate fate;
  };
  Node before, after;
  std::vector<Casualty> casualties;  // Sorted by namespace and name.

  // The NoExecute taints that are new or have a new value.
  std::vector<Taint> evicting() const;
};

class Consent {
 public:
  enum class Mode : std::uint8_t { kAsk, kGiven, kDryRun };
  // Pods are listed on `out`.
  Consent(kube::Api& api, Mode mode, std::FILE* out) : api_(api), mode_(mode), out_(out) {}

  // Fills in the casualties and shows those not yet agreed to. Succeeds if the writes may go ahead.
  Task<Result<>> obtain(std::span<Retaint> retaints);

 private:
  Task<Result<>> find_casualties(std::span<Retaint> retaints);
  // Empty if there is no new casualty.
  Task<std::string> list_new_casualties(std::span<const Retaint> retaints);

  kube::Api& api_;
  Mode mode_;
  std::FILE* out_;
  std::unordered_set<Atom> shown_;  // Uids of pods.
};

}  // namespace nodemark::cli
