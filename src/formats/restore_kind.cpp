#include "formats/restore_kind.h"

#include "model/keys.h"

namespace nodemark {

void restore_kind(json::value& object) {
  const JsonView spec = JsonView(object)["spec"], status = JsonView(object)["status"];
  if (!JsonView(object)["kind"].text().empty() || !JsonView(object)["metadata"]["name"]) return;
  const auto is = [&](const char* version, const char* kind) {
    object.get_object()["kind"] = kind;
    object.get_object()["apiVersion"] = version;
  };
  if (spec["containers"]) return is("v1", "Pod");
  if (status["desiredNumberScheduled"] ||
      (spec["updateStrategy"] && spec["template"] && !spec["replicas"]))
    return is("apps/v1", "DaemonSet");
  if (status["disruptionsAllowed"]) return is("policy/v1", "PodDisruptionBudget");
  if (JsonView(object)["metadata"]["namespace"]) return;
  if (status["nodeInfo"] || status["allocatable"] || spec["taints"] || spec["providerID"] ||
      spec["podCIDR"] || JsonView(object)["metadata"]["labels"][kHostnameLabel.view()]) {
    is("v1", "Node");
  }
}

}  // namespace nodemark
