// The texts of a Node's status.nodeInfo.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "model/string_map.h"

namespace nodemark {

struct NodeInfo {
  // Their JSON names, in the order of their protobuf numbers.
  static constexpr std::array<std::string_view, 10> kNames{
      "machineID",      "systemUUID",       "bootID",
      "kernelVersion",  "osImage",          "containerRuntimeVersion",
      "kubeletVersion", "kubeProxyVersion", "operatingSystem",
      "architecture"};

  // From a text for each name. An empty one is absent.
  static NodeInfo from(const std::array<std::string_view, kNames.size()>& texts);
  std::optional<Atom> get(const Atom& name) const;
  bool operator==(const NodeInfo&) const = default;

  // These three differ on every node, and are kept apart so that nodes can share the rest.
  Atom machine_id, system_uuid, boot_id;
  StringMap software;
};

}  // namespace nodemark
