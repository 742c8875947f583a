#pragma once

#include <string>

#include "model/node.h"

namespace nodemark::kube {

// The JSON Patch that turns the marks of `before` into those of `after`; empty if they are equal.
// It tests the uid, the ledger, the notices and whatever it replaces, and nothing that a heartbeat
// changes. A node with no uid is one under admission, and its patch has no tests.
std::string node_patch(const Node& before, const Node& after);

}  // namespace nodemark::kube
