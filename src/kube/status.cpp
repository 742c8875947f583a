#include "kube/status.h"

#include "base/json.h"
#include "base/text.h"
#include "kube/wire.h"

namespace nodemark::kube {
namespace {

using wire::bytes_of;

std::optional<Duration> pause_of(std::int64_t seconds) {
  if (seconds <= 0) return std::nullopt;
  return std::chrono::seconds(std::min<std::int64_t>(seconds, 3600));
}

Result<Failure> from_protobuf(std::string_view status) {
  return wire::guarded([&]() -> Result<Failure> {
    Failure failure{.message = cat(bytes_of(status, 3))};
    wire::each_field(status, [&](const wire::Field& field) {
      if (field.number == 6) failure.code = static_cast<int>(field.integer);
    });
    wire::each_field(bytes_of(status, 5), [&](const wire::Field& field) {
      if (field.number == 5) failure.retry_after = pause_of(field.integer);
      if (field.number != 4) return;
      const std::string_view cause = field.bytes;
      failure.causes.push_back({cat(bytes_of(cause, 1)), cat(bytes_of(cause, 2))});
    });
    return failure;
  });
}

Failure from_json(JsonView status) {
  const JsonView details = status["details"];
  Failure failure{.code = static_cast<int>(status["code"].integer().value_or(0)),
                  .message = status["message"].string(),
                  .retry_after = pause_of(details["retryAfterSeconds"].integer().value_or(0))};
  for (const JsonView cause : details["causes"].items()) {
    failure.causes.push_back({cause["reason"].string(), cause["message"].string()});
  }
  return failure;
}

}  // namespace

Failure decode_status(std::string_view body) {
  if (body.starts_with(wire::kMagic))
    return wire::unwrap(body).and_then(from_protobuf).value_or(Failure());
  const json::value parsed = parse_json(body).value_or(nullptr);
  if (JsonView(parsed)["kind"].text() == "Status") return from_json(parsed);
  return {.message = printable(join(words(truncate(body, 300)), " "))};
}

}  // namespace nodemark::kube
