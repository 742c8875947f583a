// The arguments of `kubectl taint`, and what they do to a list of taints.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/taint.h"

namespace nodemark {

struct TaintArguments {
  std::vector<std::string> nodes;  // Each once, in the order given.
  std::vector<std::string> specs;  // Never empty.
};

// Takes "[nodes] NAME... SPEC..." and "node/NAME... SPEC...". There must be names unless a flag
// has `selected` the nodes, and then none.
Result<TaintArguments> split_taint_arguments(std::span<const std::string> arguments, bool selected);

struct TaintEdit {
  struct Removal {
    Atom key;
    std::optional<Effect> effect;  // Absent: every effect.
    bool covers(const Taint& taint) const;
  };
  std::vector<Taint> additions;
  std::vector<Removal> removals;
};

// "key=value:Effect" and "key:Effect" add; "key:Effect-" and "key-" remove.
Result<TaintEdit> parse_taint_specs(std::span<const std::string> specs);

// Additions go to the front. Fails if a removal finds nothing or, without `overwrite`, if an
// addition's key and effect are there already.
Result<std::vector<Taint>> edit_taints(std::vector<Taint> taints, const TaintEdit& edit,
                                       bool overwrite);

}  // namespace nodemark
