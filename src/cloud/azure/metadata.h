// Notices from Azure's Scheduled Events.
#pragma once

#include "cloud/endpoint.h"
#include "cloud/metadata.h"

namespace nodemark::cloud::azure {

struct ScheduledEvents {
  std::vector<Notice> notices;
  // The ids that may be acknowledged: not started, and for no other VM, which would go early too.
  std::vector<std::string> startable;
};

// A VM also sees its neighbours' events; only those that name `vm` count.
Result<ScheduledEvents> parse_scheduled_events(std::string_view body, std::string_view vm,
                                               Time now);

std::unique_ptr<MetadataService> metadata_service(Endpoint endpoint);

}  // namespace nodemark::cloud::azure
