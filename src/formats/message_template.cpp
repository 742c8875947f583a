#include "formats/message_template.h"

#include <algorithm>

#include "base/text.h"

namespace nodemark {
namespace {

constexpr std::string_view kFields =
    "EventID Kind Monitor Description State StartTime EndTime NodeName NodeLabels ProviderID "
    "InstanceID InstanceType InstanceLifeCycle AutoScalingGroupName IsManaged AccountId Region "
    "AvailabilityZone LocalHostname LocalIP PublicHostname PublicIP";

}  // namespace

Result<MessageTemplate> MessageTemplate::parse(std::string_view text) {
  const std::vector<std::string_view> known = words(kFields);
  MessageTemplate parsed;
  for (std::size_t open = 0; (open = text.find("{{")) != std::string_view::npos;) {
    const std::size_t close = text.find("}}", open);
    if (close == std::string_view::npos) return fail("a {{ is never closed");
    const std::string_view inside = trim(text.substr(open + 2, close - open - 2));
    if (!inside.starts_with('.') || std::ranges::count(known, inside.substr(1)) == 0) {
      return fail(cat(quote(text.substr(open, close + 2 - open)),
                      " is not supported: use plain placeholders such as {{ .NodeName }}, of ",
                      join(known, ", ")));
    }
    parsed.parts_.push_back({std::string(text.substr(0, open)), std::string(inside.substr(1))});
    text.remove_prefix(close + 2);
  }
  parsed.parts_.push_back({std::string(text)});
  return parsed;
}

MessageTemplate MessageTemplate::standard() {
  return *parse(
      R"({"text":"[NTH][Instance Interruption] EventID: {{ .EventID }} - Kind: {{ .Kind }})"
      " - Instance: {{ .InstanceID }} - Node: {{ .NodeName }} - Description: {{ .Description }}"
      R"( - Start Time: {{ .StartTime }}"})");
}

std::string MessageTemplate::render(
    const Fields& fields, const std::function<std::string(std::string_view)>& escape) const {
  std::string out;
  for (const Part& part : parts_) {
    out += part.text;
    if (const auto value = fields.find(part.field); value != fields.end()) {
      out += escape(value->second);
    }
  }
  return out;
}

}  // namespace nodemark
