#include "kube/watch_event.h"

#include "base/json.h"
#include "kube/status.h"
#include "kube/wire.h"

namespace nodemark::kube {

Result<WatchEvent> decode_event(std::string_view frame) {
  return wire::guarded([&]() -> Result<WatchEvent> {
    WatchEvent event{.type = std::string(wire::bytes_of(frame, 1))};
    const std::string_view envelope = wire::bytes_of(wire::bytes_of(frame, 2), 1);
    if (event.type == "ERROR") {
      event.failure = decode_status(envelope);
      return event;
    }
    const Result<std::string_view> message = wire::unwrap(envelope);
    if (!message) return pass_on(message);
    event.message = *message;
    event.version = wire::bytes_of(wire::bytes_of(*message, 1), 6);
    return event;
  });
}

Result<WatchEvent> parse_event(std::string_view line) {
  const Result<json::value> parsed = parse_json(line);
  if (!parsed) return pass_on(parsed);
  const JsonView root = *parsed, object = root["object"];
  if (!object) return fail("a watch event has no object");
  WatchEvent event{root["type"].string(), json::serialize(*object.value()),
                   object["metadata"]["resourceVersion"].string()};
  if (event.type == "ERROR") event.failure = decode_status(event.object);
  return event;
}

}  // namespace nodemark::kube
