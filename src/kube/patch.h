#pragma once

#include <cstdint>
#include <string>

#include "model/node.h"

namespace nodemark::kube {

enum class Guard : std::uint8_t { kMarks, kGrounds };

// The JSON Patch that turns the marks of `before` into those of `after`; empty if they are equal.
// It tests the uid, the ledger, the notices and whatever it replaces, and nothing that a heartbeat
// changes. A node with no uid is one under admission, and its patch has no tests.
// With `Guard::kGrounds` it also tests the labels, taints and conditions, which rules decide on.
std::string node_patch(const Node& before, const Node& after, Guard guard = Guard::kMarks);

}  // namespace nodemark::kube
