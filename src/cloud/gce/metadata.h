// Notices from Compute Engine's metadata server, which gives them no ids.
#pragma once

#include "cloud/endpoint.h"
#include "cloud/metadata.h"

namespace nodemark::cloud::gce {

// Each takes the body of one key. The VM goes at most 30 s after its `notice_duration`.
Notices parse_preempted(std::string_view body, Duration notice_duration, Time now);
Notices parse_maintenance_event(std::string_view body, Time now);
// For a VM that does not live-migrate.
Notices parse_upcoming_maintenance(std::string_view body, Time now);

std::unique_ptr<MetadataService> metadata_service(Endpoint endpoint, Duration preemption_notice);

}  // namespace nodemark::cloud::gce
