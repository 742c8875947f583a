#include "kube/status.h"

#include <protozero/pbf_reader.hpp>

#include "base/json.h"
#include "base/text.h"

namespace nodemark::kube {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr std::string_view kMagic("k8s\0", 4);

// A Status is small and rare, so each field is simply looked for from the start.
std::vector<std::string_view> repeated(std::string_view message, std::uint32_t field) {
  std::vector<std::string_view> found;
  for (pbf_reader reader(message.data(), message.size());
       reader.next(field, pbf_wire_type::length_delimited);) {
    const protozero::data_view view = reader.get_view();
    found.emplace_back(view.data(), view.size());
  }
  return found;
}

std::string_view bytes(std::string_view message, std::uint32_t field) {
  const std::vector<std::string_view> found = repeated(message, field);
  return found.empty() ? "" : found.back();
}

int number(std::string_view message, std::uint32_t field) {
  pbf_reader reader(message.data(), message.size());
  return reader.next(field, pbf_wire_type::varint) ? reader.get_int32() : 0;
}

std::optional<Duration> pause_of(std::int64_t seconds) {
  if (seconds <= 0) return std::nullopt;
  return std::chrono::seconds(std::min<std::int64_t>(seconds, 3600));
}

Failure from_protobuf(std::string_view envelope) try {
  const std::string_view status = bytes(envelope, 2);
  const std::string_view details = bytes(status, 5);
  Failure failure{.code = number(status, 6),
                  .reason = cat(bytes(status, 4)),
                  .message = cat(bytes(status, 3)),
                  .retry_after = pause_of(number(details, 5))};
  for (const std::string_view cause : repeated(details, 4)) {
    failure.causes.push_back({cat(bytes(cause, 1)), cat(bytes(cause, 2)), cat(bytes(cause, 3))});
  }
  return failure;
} catch (const protozero::exception&) {
  return {};
}

Failure from_json(JsonView status) {
  const JsonView details = status["details"];
  Failure failure{.code = static_cast<int>(status["code"].integer().value_or(0)),
                  .reason = status["reason"].string(),
                  .message = status["message"].string(),
                  .retry_after = pause_of(details["retryAfterSeconds"].integer().value_or(0))};
  for (const JsonView cause : details["causes"].items()) {
    failure.causes.push_back(
        {cause["reason"].string(), cause["message"].string(), cause["field"].string()});
  }
  return failure;
}

}  // namespace

Failure decode_status(std::string_view body) {
  if (body.starts_with(kMagic)) return from_protobuf(body.substr(kMagic.size()));
  const json::value parsed = parse_json(body).value_or(nullptr);
  if (JsonView(parsed)["kind"].text() == "Status") return from_json(parsed);
  return {.message = printable(join(words(truncate(body, 300)), " "))};
}

}  // namespace nodemark::kube
