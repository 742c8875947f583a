// What the libFuzzer targets share. Each defines `fuzz`.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "model/node.h"

namespace nodemark {

void fuzz(std::string_view input);

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}

inline constexpr Time kNow{std::chrono::hours(500'000)};

inline Node sample_node() {
  Node node{.name = "gpu-1", .uid = "u", .provider_id = "aws:///us-east-2a/i-0abc"};
  node.labels.set("pool", "gpu");
  node.annotations.set("note", "not a label's value");
  node.capacity.set("memory", "512Gi");
  node.info.software.set("architecture", "amd64");
  node.taints = {{"old", "x", Effect::kNoSchedule}};
  node.conditions = {{"Ready", "True"}, {"KernelDeadlock", "True"}};
  return node;
}

}  // namespace nodemark
