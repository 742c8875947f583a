#include "cli/on_call.h"

#include "base/text.h"

namespace nodemark::cli {

Task<bool> check_controller(kube::Api& api, std::string consequence) {
  const Presence presence = co_await find_controller(api);
  const bool absent = presence.state == Presence::State::kAbsent;
  if (presence.state != Presence::State::kAlive)
    report_warning(cat(describe(presence), absent ? "; " + consequence : ""));
  co_return !absent;
}

Option reason_option(std::string& reason) {
  return {.names = "--reason",
          .value_name = "TEXT",
          .help = "Why, for whoever looks next",
          .target = &reason,
          .required = true};
}

Result<> check_reason(std::string_view reason) {
  constexpr std::size_t kLongest = 1000;
  if (trim(reason).empty()) return fail("--reason is empty; say why, for whoever looks next");
  if (reason.size() > kLongest) return fail(cat("--reason is longer than ", kLongest, " bytes"));
  return {};
}

Result<std::vector<Atom>> node_names(std::span<const std::string> given) {
  std::set<Atom> names;
  for (const std::string& word : given) {
    const Result<Atom> name = node_name(word);
    if (!name) return pass_on(name);
    names.insert(*name);
  }
  return std::vector(names.begin(), names.end());
}

Task<kube::Reply<json::value>> merge_patch(kube::Api& api, std::string path,
                                           const json::object& patch) {
  const kube::Call call{.method = "PATCH",
                        .path = std::move(path),
                        .body = json::serialize(patch),
                        .content_type = kube::kMergePatch};
  co_return co_await kube::call_json(api, call);
}

Task<kube::Reply<std::vector<StoredRule>>> edit_rules(
    kube::Api& api, const std::function<json::object(const StoredRule&)>& patch_for,
    std::string subresource) {
  constexpr int kMostAttempts = 20;
  std::vector<StoredRule> edited;
  for (int attempt = 1;; ++attempt) {
    const kube::Reply<StoredRules> stored = co_await list_stored_rules(api);
    if (!stored) co_return pass_on(stored);
    kube::Reply<json::value> reply;
    for (const StoredRule& rule : stored->rules) {
      json::object patch = patch_for(rule);
      if (patch.empty() || std::ranges::count(edited, rule.uid, &StoredRule::uid) > 0) continue;
      object_at(patch, "metadata")["resourceVersion"] = rule.version;
      reply = co_await merge_patch(api, rule.address.path() + subresource, patch);
      if (!reply) break;
      edited.push_back(rule);
    }
    if (reply) co_return edited;
    if (reply.error().code != 409 || attempt == kMostAttempts) co_return pass_on(reply);
  }
}

}  // namespace nodemark::cli
