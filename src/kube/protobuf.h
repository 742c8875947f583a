// Objects from the API server's protobuf encoding, each given as a bare message.
#pragma once

#include <string_view>

#include "base/result.h"
#include "model/node.h"
#include "model/workload.h"

namespace nodemark::kube {

// Enough of any object to tell whether it is worth decoding.
struct Revision {
  Atom name;
  std::uint64_t version = 0;
};

Result<Revision> decode_revision(std::string_view message);
Result<Node> decode_node(std::string_view message);
Result<Pod> decode_pod(std::string_view message);

}  // namespace nodemark::kube
