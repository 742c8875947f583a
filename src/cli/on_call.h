// What the commands share that leave their work to the controller.
#pragma once

#include "cli/command.h"
#include "control/presence.h"
#include "control/rules/stored_rules.h"

namespace nodemark::cli {

// Warns, with what follows from it, unless a controller is known to be running. Says whether one
// may be.
Task<bool> check_controller(kube::Api& api, std::string consequence);

Option reason_option(std::string& reason);
Result<> check_reason(std::string_view reason);

// Each once, without "node/". Fails on one that is no node's name.
Result<std::vector<Atom>> node_names(std::span<const std::string> given);

Task<kube::Reply<json::value>> merge_patch(kube::Api& api, std::string path,
                                           const json::object& patch);

// Sends the merge patch that `patch_for` makes of each stored rule, unless that is empty, to the
// rule or its `subresource`. If someone has changed a rule meanwhile, it is asked about again.
// Gives the rules that it patched, as they were before.
Task<kube::Reply<std::vector<StoredRule>>> edit_rules(
    kube::Api& api, const std::function<json::object(const StoredRule&)>& patch_for,
    std::string subresource = {});

}  // namespace nodemark::cli
