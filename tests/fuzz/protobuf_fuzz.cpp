#include "fuzz.h"
#include "kube/protobuf.h"
#include "kube/status.h"
#include "kube/wire.h"

void nodemark::fuzz(std::string_view input) {
  const std::string_view message = kube::wire::unwrap(input).value_or(input);
  (void)kube::decode_node(message);
  (void)kube::decode_pod(message);
  (void)kube::decode_status(input);
}
