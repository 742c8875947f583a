#include "cloud/gce/metadata.h"

#include "base/json.h"
#include "base/text.h"
#include "cloud/payload.h"

namespace nodemark::cloud::gce {
namespace {

class Service final : public MetadataService {
 public:
  Service(Endpoint endpoint, Duration preemption_notice)
      : endpoint_(std::move(endpoint)), preemption_notice_(preemption_notice) {}

  std::vector<Topic> topics() const override {
    return {{"GCE_PREEMPTION_MONITOR", {NoticeKind::kPreemption}, 500ms},
            {"GCE_MAINTENANCE_MONITOR", {NoticeKind::kMaintenance, NoticeKind::kPause}, 500ms},
            {"GCE_UPCOMING_MAINTENANCE_MONITOR", {NoticeKind::kMaintenance}, 5s}};
  }

  Task<Notices> poll(std::size_t topic) override {
    enum : std::uint8_t { kPreempted, kMaintenance, kUpcoming };  // As `topics` lists them.
    if (topic == kUpcoming) co_return co_await poll_upcoming();
    const std::string_view key = topic == kPreempted ? "preempted" : "maintenance-event";
    const auto body = body_if_found(co_await get(key));
    if (!body) co_return pass_on(body);
    if (!*body) co_return fail(cat("the metadata server hides ", key, ": use hostNetwork"));
    co_return topic == kPreempted ? parse_preempted(**body, preemption_notice_, wall_now())
                                  : parse_maintenance_event(**body, wall_now());
  }

 private:
  Task<Result<net::Response>> get(std::string_view key) {
    return endpoint_.send(endpoint_.request(cat("/computeMetadata/v1/instance/", key),
                                            {{"Metadata-Flavor", "Google"}}),
                          2s);
  }

  Task<Notices> poll_upcoming() {
    Result<net::Response> reply = co_await get("upcoming-maintenance?alt=json");
    // Some machine types say "none" this way.
    if (reply && reply->status == 503) {
      const json::value refusal = parse_json(reply->body).value_or(nullptr);
      if (JsonView(refusal)["error"]) co_return Notices();
    }
    const auto body = body_if_found(std::move(reply));
    if (!body) co_return pass_on(body);
    const Notices notices = parse_upcoming_maintenance(body->value_or("NONE"), wall_now());
    if (!notices || notices->empty()) co_return notices;
    const auto policy = body_if_found(co_await get("scheduling/on-host-maintenance"));
    if (!policy) co_return pass_on(policy);
    co_return trim(policy->value_or("")) == "MIGRATE" ? Notices() : notices;
  }

  Endpoint endpoint_;
  Duration preemption_notice_;
};

}  // namespace

Notices parse_preempted(std::string_view body, Duration notice_duration, Time now) {
  if (trim(body) == "FALSE") return {};
  if (trim(body) != "TRUE") return fail(cat(quote(body), " is neither TRUE nor FALSE"));
  Notice notice =
      make_notice("gce", NoticeKind::kPreemption, "preempted", "The VM is being preempted", now);
  notice.at = now + notice_duration + 30s;
  return std::vector{std::move(notice)};
}

Notices parse_maintenance_event(std::string_view body, Time now) {
  const std::string_view event = trim(body);
  if (event == "NONE") return {};
  // The stop may be as little as five minutes away, so it has no time to wait for.
  if (event == "TERMINATE_ON_HOST_MAINTENANCE") {
    return std::vector{make_notice("gce", NoticeKind::kMaintenance, "terminate-on-host-maintenance",
                                   "The VM will be stopped for host maintenance", now)};
  }
  if (event == "MIGRATE_ON_HOST_MAINTENANCE") {
    return std::vector{make_notice("gce", NoticeKind::kPause, "migrate-on-host-maintenance",
                                   "The VM is about to be live-migrated", now)};
  }
  return fail(cat(quote(body), " is not a maintenance event"));
}

Notices parse_upcoming_maintenance(std::string_view body, Time now) {
  if (trim(body) == "NONE" || trim(body) == "\"NONE\"") return {};
  const json::value document = parse_json(body).value_or(nullptr);
  const JsonView window(document);
  std::optional<Time> start = window["windowStartTime"].time();
  if (!start) start = window["window_start_time"].time();
  if (!start) return fail(cat(quote(body), " is not a maintenance window"));
  Notice notice = make_notice("gce", NoticeKind::kMaintenance, "upcoming-maintenance",
                              "Host maintenance is scheduled", now);
  notice.at = start;
  return std::vector{std::move(notice)};
}

std::unique_ptr<MetadataService> metadata_service(Endpoint endpoint, Duration preemption_notice) {
  return std::make_unique<Service>(std::move(endpoint), preemption_notice);
}

}  // namespace nodemark::cloud::gce
