#include "model/notice.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "model/keys.h"

namespace nodemark {
namespace {

constexpr std::array<std::string_view, 6> kKindNames{"Preemption",  "ScaleIn",   "Shutdown",
                                                     "Maintenance", "Rebalance", "Pause"};
constexpr std::array<std::string_view, 3> kReceiverNames{"agent", "queue", "manual"};
constexpr std::int64_t kVersion = 1;
constexpr std::size_t kLongestAnnotation = 65536;
constexpr std::size_t kLongestDescription = 200;

json::object encode(const Notice& notice) {
  json::object out{{"receiver", to_string(notice.receiver)},
                   {"id", notice.id},
                   {"kind", to_string(notice.kind)}};
  const auto text = [&](const char* key, std::string_view value) {
    if (!value.empty()) out[key] = value;
  };
  const auto time = [&](const char* key, std::optional<Time> value) {
    if (value) out[key] = format_time(*value, *value == whole_seconds(*value) ? 0 : 3);
  };
  text("provider", notice.provider);
  text("description", truncate(notice.description, kLongestDescription));
  time("issued", notice.issued);
  time("from", notice.from);
  time("at", notice.at);
  time("expires", notice.expires);
  time("ended", notice.ended);
  text("bootID", notice.boot_id);
  if (const auto& hook = notice.hook) {
    out["hook"] = {{"group", hook->group}, {"name", hook->name}, {"token", hook->token}};
  }
  if (notice.announced) out["announced"] = true;
  if (notice.done) out["done"] = true;
  if (notice.retirement) out["retirement"] = true;
  if (notice.warm_pool) out["warmPool"] = true;
  if (notice.deferred) out["deferred"] = true;
  text("obstacle", to_string(notice.obstacle));
  return out;
}

Obstacle parse_obstacle(std::string_view text) {
  for (const Obstacle::Kind kind : {Obstacle::Kind::kWaiting, Obstacle::Kind::kBlocked}) {
    const std::string start = to_string(Obstacle{kind});
    if (text.starts_with(start)) return {kind, std::string(text.substr(start.size()))};
  }
  return {};
}

Result<Notice> decode(JsonView entry) {
  const auto* receiver = std::ranges::find(kReceiverNames, entry["receiver"].text());
  if (receiver == kReceiverNames.end()) {
    return fail(cat(quote(entry["receiver"].text()), " is not a receiver"));
  }
  const Result<NoticeKind> kind = parse_notice_kind(entry["kind"].text());
  if (!kind) return pass_on(kind);
  for (const char* key : {"at", "expires", "ended"}) {
    if (entry[key] && !entry[key].time()) return fail(cat(quote(key), " is not a time"));
  }
  const std::optional<Time> issued = entry["issued"].time();
  const std::optional<Time> from = entry["from"].time();
  if (entry["id"].text().empty() || !issued || !from) {
    return fail("a notice lacks its id or its times");
  }
  Notice notice{.receiver = static_cast<Receiver>(receiver - kReceiverNames.begin()),
                .id = entry["id"].string(),
                .kind = *kind,
                .provider = entry["provider"].string(),
                .description = entry["description"].string(),
                .issued = *issued,
                .from = *from,
                .at = entry["at"].time(),
                .expires = entry["expires"].time(),
                .ended = entry["ended"].time(),
                .boot_id = entry["bootID"].text(),
                .announced = entry["announced"].is_true(),
                .done = entry["done"].is_true(),
                .retirement = entry["retirement"].is_true(),
                .warm_pool = entry["warmPool"].is_true(),
                .deferred = entry["deferred"].is_true(),
                .obstacle = parse_obstacle(entry["obstacle"].text())};
  if (const JsonView hook = entry["hook"]) {
    notice.hook = {hook["group"].string(), hook["name"].string(), hook["token"].string()};
  }
  return notice;
}

Result<std::vector<Notice>> decode_all(std::string_view text) {
  if (text.size() > kLongestAnnotation) return fail("it is over 64 KiB");
  const Result<json::value> document = parse_json(text);
  if (!document) return pass_on(document);
  const JsonView root(*document);
  const std::int64_t version = root["version"].integer().value_or(0);
  if (version > kVersion) return fail(cat("a newer nodemark wrote it (version ", version, ")"));
  if (version != kVersion || !root["notices"] || !root["notices"].value()->is_array()) {
    return fail("it lacks its version or its list");
  }
  std::vector<Notice> notices;
  for (const JsonView entry : root["notices"].items()) {
    Result<Notice> notice = decode(entry);
    if (!notice) return pass_on(notice);
    notices.push_back(std::move(*notice));
  }
  return notices;
}

}  // namespace

std::string_view to_string(NoticeKind kind) {
  return kKindNames.at(static_cast<std::size_t>(kind));
}

Result<NoticeKind> parse_notice_kind(std::string_view text) {
  std::string letters = to_lower(trim(text));
  std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == ' '; });
  for (const NoticeKind kind : kNoticeKinds) {
    if (letters == to_lower(to_string(kind))) return kind;
  }
  return fail(cat(quote(text), " is not a kind of notice: use ", join(kKindNames, ", ")));
}

std::string_view to_string(Receiver receiver) {
  return kReceiverNames.at(static_cast<std::size_t>(receiver));
}

std::string_view to_string(Obstacle::Kind kind) {
  constexpr std::array<std::string_view, 3> kNames{"", "waiting", "blocked"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string to_string(const Obstacle& obstacle) {
  return obstacle == Obstacle() ? "" : cat(to_string(obstacle.kind), ": ", obstacle.cause);
}

Atom Notice::source() const { return cat("Notice/", to_string(receiver), "/", id); }

bool Notice::urgent() const {
  return receiver != Receiver::kManual && kind <= NoticeKind::kShutdown;
}

bool Notice::over(const Node& node, Time now) const {
  const Atom boot = node.info.boot_id;
  return ended || (expires && *expires <= now) ||
         (!boot_id.empty() && !boot.empty() && boot != boot_id);
}

Result<std::vector<Notice>> read_notices(const Node& node) {
  const std::optional<Atom> text = node.annotations.get(kNoticesAnnotation);
  if (!text) return {};
  return decode_all(*text).map_error([](const Error& error) {
    return Error{cat("the annotation ", kNoticesAnnotation, " is unreadable: ", error.message)};
  });
}

std::optional<Atom> encode_notices(const std::vector<Notice>& notices) {
  if (notices.empty()) return std::nullopt;
  json::array entries;
  for (const Notice& notice : notices) entries.emplace_back(encode(notice));
  return json::serialize(json::object{{"version", kVersion}, {"notices", std::move(entries)}});
}

std::vector<NoticeKind> active_notice_kinds(const Node& node, Time now) {
  std::vector<NoticeKind> kinds;
  for (const Notice& notice : read_notices(node).value_or(std::vector<Notice>())) {
    if (notice.in_force(node, now) && std::ranges::count(kinds, notice.kind) == 0) {
      kinds.push_back(notice.kind);
    }
  }
  return kinds;
}

std::optional<Time> next_notice_change(const Node& node, Time now) {
  std::optional<Time> next;
  for (const Notice& notice : read_notices(node).value_or(std::vector<Notice>())) {
    if (notice.over(node, now)) continue;
    if (notice.from > now) keep_earliest(next, notice.from);
    keep_earliest(next, notice.expires);
  }
  return next;
}

}  // namespace nodemark
