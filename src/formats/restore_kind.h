// The API server leaves the kind out of the items of a list, and some tools save those as they
// came. What such an object is shows in its fields.
#pragma once

#include "base/json.h"

namespace nodemark {

// Leaves alone an object that has a kind, or whose kind a plan has no use for.
void restore_kind(json::value& object);

}  // namespace nodemark
