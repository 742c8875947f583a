// Version 1 of the ledger. Members with nothing to say are left out:
//
//   {"v": 1, "uid": "...",
//    "label" | "annotation" | "taint" | "cordon": {
//      KEY: {"was": "...", "wasAdded": TIME,
//            "by": [{"rule": SOURCE, "value": "...", "priority": 5, "keep": true, "role":
//            "gate"}]}},
//    "rules": {SOURCE: {"picked": true, "evictingSince": TIME, ...}}}
//
// A phase is spelled with the members that release 0.1.0 wrote. That release refuses any other
// member, so the others are stored apart, in an extension of the same shape. A cluster can then be
// rolled back in the middle of a drain, and run agents of both releases during an upgrade.
#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <functional>

#include "base/json.h"
#include "base/text.h"
#include "model/keys.h"
#include "model/ledger.h"

namespace nodemark {
namespace {

constexpr std::int64_t kVersion = 1;
constexpr std::array<std::string_view, 3> kRoles{"", "gate", "step"};
constexpr std::array kKinds{MarkKind::kLabel, MarkKind::kAnnotation, MarkKind::kTaint,
                            MarkKind::kCordon};
constexpr std::pair<const char*, bool Progress::*> kFlags[] = {
    {"picked", &Progress::picked},
    {"triggered", &Progress::triggered},
    {"gateOpened", &Progress::gate_opened},
    {"cutShort", &Progress::cut_short}};
constexpr std::pair<const char*, std::optional<Time> Progress::*> kTimes[] = {
    {"clearAt", &Progress::clear_at},
    {"gatedSince", &Progress::gated_since},
    {"waitingSince", &Progress::waiting_since}};
constexpr std::pair<const char*, bool Turn::*> kTurnFlags[] = {{"wasClosed", &Turn::was_closed},
                                                               {"done", &Turn::called_done},
                                                               {"foundPods", &Turn::found_pods}};
constexpr std::pair<const char*, std::optional<Time> Turn::*> kTurnTimes[] = {
    {"timedFrom", &Turn::timed_from},
    {"rebootBy", &Turn::reboot_by},
    {"signalled", &Turn::signalled}};

constexpr std::array<std::string_view, 12> kExtensionMembers{
    "forfeited",    "claimedAt", "placingSince", "displaced", "waitingSince", "cutShort",
    "controlPlane", "round",     "work",         "formerly",  "spent",        "turn"};

void encode_unknown(const UnknownMembers& unknown, json::object& out) {
  if (unknown.empty()) return;
  const json::value members = parse_json(unknown).value();
  out.insert(members.get_object().begin(), members.get_object().end());
}

void encode(const Holding& holding, json::object& out) {
  if (holding.was) out["was"] = holding.was->view();
  if (holding.was_added) out["wasAdded"] = format_time(*holding.was_added);
  if (holding.forfeited) out["forfeited"] = holding.forfeited->view();
  json::array& claims = out["by"].emplace_array();
  for (const Claim& claim : holding.claims) {
    json::object& entry = claims.emplace_back(json::object()).get_object();
    entry["rule"] = claim.source.view();
    if (claim.value) entry["value"] = claim.value->view();
    if (claim.priority != 0) entry["priority"] = claim.priority;
    if (claim.keep) entry["keep"] = true;
    if (claim.role != Claim::Role::kMark) entry["role"] = kRoles.at(std::size_t(claim.role));
    encode_unknown(claim.unknown, entry);
  }
  encode_unknown(holding.unknown, out);
}

void encode_phase(const Progress& state, json::object& out) {
  if (state.phase == Phase::kClosed || state.phase == Phase::kEvicting) out["counted"] = true;
  if (state.phase == Phase::kDrained) out["drained"] = true;
  if (state.since) {
    const char* name = state.moves_pods() ? "evictingSince" : "placingSince";
    out[state.phase == Phase::kClaimed ? "claimedAt" : name] = format_time(*state.since, 3);
  }
  for (const auto& [owner, ready, unready] : state.displaced) {
    object_at(out, "displaced")[cat(owner.ns, "/", owner.kind, "/", owner.name)] =
        json::array{ready, unready};
  }
}

template <typename State>
void encode_members(const State& state, const auto& flags, const auto& times, json::object& out) {
  for (const auto& [name, flag] : flags) {
    if (state.*flag) out[name] = true;
  }
  for (const auto& [name, member] : times) {
    if (const std::optional<Time>& time = state.*member) out[name] = format_time(*time, 3);
  }
}

void encode(const Turn& turn, json::object& out) {
  out["phase"] = to_string(turn.phase);
  out["began"] = format_time(turn.began, 3);
  if (!turn.boot_id.empty()) out["bootID"] = turn.boot_id.view();
  encode_members(turn, kTurnFlags, kTurnTimes, out);
}

void encode(const Progress& state, json::object& out) {
  encode_phase(state, out);
  encode_members(state, kFlags, kTimes, out);
  if (state.round) out["round"] = state.round->view();
  if (!state.work.empty()) out["work"] = state.work.view();
  if (!state.formerly.empty()) out["formerly"] = state.formerly.view();
  if (state.control_plane > 0) out["controlPlane"] = state.control_plane;
  if (state.spent > 0s) out["spent"] = format_duration(state.spent);
  if (state.turn) encode(*state.turn, object_at(out, "turn"));
  encode_unknown(state.unknown, out);
}

void keep(UnknownMembers& unknown, const json::object& members) {
  if (!members.empty()) unknown = json::serialize(members);
}

// `whole` turns false at a member that is known, but of the wrong type.
class Reader {
 public:
  Ledger read(JsonView root) {
    Ledger ledger;
    json::object unknown;
    for (const auto& [name, value] : members(root)) {
      const auto* kind = std::ranges::find(kKinds, name, [](MarkKind k) { return to_string(k); });
      if (kind != kKinds.end()) {
        for (const auto& [key, entry] : members(value)) {
          ledger.marks[mark_key(*kind, key)] = holding(*kind, entry);
        }
      } else if (name == "rules") {
        for (const auto& [source, entry] : members(value)) {
          ledger.set_progress(source, progress(entry));
        }
      } else if (name == "uid") {
        ledger.uid = text(value);
      } else if (name != "v") {
        unknown[name] = *value.value();
      }
    }
    keep(ledger.unknown, unknown);
    // Release 0.1.0 recorded nothing of a plain cordon but its claim.
    if (const Holding* cordon = ledger.find(MarkKey::cordon())) {
      for (const Claim& claim : cordon->claims) {
        Phase& phase = ledger.progress[claim.source].phase;
        if (phase == Phase::kNone || phase == Phase::kPlacing) phase = Phase::kClosed;
      }
    }
    return ledger;
  }

  bool whole = true;

 private:
  bool expect(bool holds) {
    whole = whole && holds;
    return holds;
  }

  std::vector<std::pair<std::string_view, JsonView>> members(JsonView view) {
    expect(view.value()->is_object());
    return view.members();
  }

  Atom text(JsonView view) {
    expect(view.value()->is_string());
    return view.text();
  }

  std::optional<Time> time(JsonView view) {
    const std::optional<Time> parsed = view.time();
    expect(parsed.has_value());
    return parsed;
  }

  Atom mark_value(MarkKind kind, JsonView view) {
    Atom value = text(view);
    expect(kind == MarkKind::kCordon ? value == "true" : check_value(kind, value).has_value());
    return value;
  }

  MarkKey mark_key(MarkKind kind, std::string_view written) {
    if (kind == MarkKind::kCordon) {
      expect(MarkKey::cordon().name == written);
      return MarkKey::cordon();
    }
    MarkKey key{kind, written};
    if (kind == MarkKind::kTaint) {
      const std::size_t colon = written.rfind(':');
      const Result<Effect> effect = parse_effect(written.substr(colon + 1));
      if (expect(effect && colon != std::string_view::npos)) {
        key = MarkKey::taint(written.substr(0, colon), *effect);
      }
    }
    expect(check_key(kind, key.name).has_value());
    return key;
  }

  Claim claim(MarkKind kind, JsonView view) {
    Claim read;
    json::object unknown;
    for (const auto& [name, value] : members(view)) {
      if (name == "rule") {
        read.source = text(value);
      } else if (name == "value") {
        read.value = mark_value(kind, value);
      } else if (name == "priority") {
        expect(value.integer().has_value());
        read.priority = value.integer().value_or(0);
      } else if (name == "role") {
        const auto* role = std::ranges::find(kRoles, text(value).view());
        if (expect(role != kRoles.end())) read.role = Claim::Role(role - kRoles.begin());
      } else if (name == "keep") {
        read.keep = expect(value.is_true());
      } else {
        unknown[name] = *value.value();
      }
    }
    keep(read.unknown, unknown);
    expect(!read.source.empty());
    return read;
  }

  Holding holding(MarkKind kind, JsonView view) {
    Holding read;
    json::object unknown;
    for (const auto& [name, value] : members(view)) {
      if (name == "was") {
        read.was = mark_value(kind, value);
      } else if (name == "forfeited") {
        read.forfeited = mark_value(kind, value);
      } else if (name == "wasAdded") {
        read.was_added = time(value);
      } else if (name == "by") {
        for (const JsonView item : value.items()) read.claims.push_back(claim(kind, item));
      } else {
        unknown[name] = *value.value();
      }
    }
    keep(read.unknown, unknown);
    expect(!read.claims.empty());
    return read;
  }

  Displaced displaced(std::string_view owner, JsonView view) {
    const std::vector<std::string_view> parts = split(owner, '/');
    const std::vector<JsonView> counts = view.items();
    if (!expect(parts.size() >= 3 && counts.size() == 2)) return {};
    // Only the namespace and the kind are sure to have no '/' of their own.
    const std::string_view name = owner.substr(parts[0].size() + parts[1].size() + 2);
    return {{parts[0], parts[1], name},
            counts[0].integer().value_or(0),
            counts[1].integer().value_or(0)};
  }

  void read_phase(JsonView view, Progress& read) {
    const bool counted = view["counted"].is_true();
    if (view["evictingSince"]) {
      read.phase = counted ? Phase::kEvicting : Phase::kChecking;
      read.since = time(view["evictingSince"]);
    } else if (view["claimedAt"] && !counted && !view["drained"]) {
      read.phase = Phase::kClaimed;
      read.since = time(view["claimedAt"]);
    } else {
      if (!read.displaced.empty()) {
        read.phase = Phase::kPlacing;
        // Release 0.1.0 may have finished the evictions, and does not say when.
        read.since = view["placingSince"] ? time(view["placingSince"]) : Time();
      }
      if (counted) read.phase = Phase::kClosed;
      if (view["drained"].is_true()) read.phase = Phase::kDrained;
    }
  }

  Turn turn(JsonView view) {
    const std::optional<Phase> phase = parse_phase(view["phase"].text());
    expect(phase >= Phase::kEvicting);
    Turn read{phase.value_or(Phase::kEvicting), time(view["began"]).value_or(Time())};
    read.boot_id = view["bootID"].text();
    for (const auto& [name, flag] : kTurnFlags) read.*flag = view[name].is_true();
    for (const auto& [name, member] : kTurnTimes) {
      if (view[name]) read.*member = time(view[name]);
    }
    return read;
  }

  Progress progress(JsonView view) {
    Progress read;
    json::object unknown;
    for (const auto& [name, value] : members(view)) {
      const auto is_named = [name = name](const auto& entry) { return name == entry.first; };
      if (const auto* flag = std::ranges::find_if(kFlags, is_named); flag != std::end(kFlags)) {
        read.*flag->second = expect(value.is_true());
      } else if (const auto* at = std::ranges::find_if(kTimes, is_named); at != std::end(kTimes)) {
        read.*at->second = time(value);
      } else if (name == "counted" || name == "drained") {
        expect(value.is_true());
      } else if (name == "round") {
        read.round = text(value);
      } else if (name == "work") {
        read.work = text(value);
      } else if (name == "formerly") {
        read.formerly = text(value);
      } else if (name == "controlPlane") {
        read.control_plane = std::size_t(std::max<std::int64_t>(value.integer().value_or(0), 0));
      } else if (name == "spent") {
        read.spent = parse_duration(text(value)).value_or(0s);
      } else if (name == "turn") {
        read.turn = turn(value);
      } else if (name == "displaced") {
        for (const auto& [owner, counts] : members(value))
          read.displaced.push_back(displaced(owner, counts));
      } else if (name != "evictingSince" && name != "claimedAt" && name != "placingSince") {
        unknown[name] = *value.value();
      }
    }
    read_phase(view, read);
    keep(read.unknown, unknown);
    return read;
  }
};

// Moves the extension's members from a mark's or a rule's entry to where `place` says.
void split_off(json::object& entry, const std::function<json::object&()>& place) {
  for (const std::string_view name : kExtensionMembers) {
    if (json::value* member = entry.if_contains(name)) place()[name] = std::move(*member);
    entry.stable_erase(name);
  }
}

// Release 0.1.0 leaves the extension as it is, so that may tell of a mark which has been released
// since, or be of an earlier Node.
void join_extension(json::object& root, JsonView extension) {
  for (const auto& [section, entries] : extension.members()) {
    if (!entries.value()->is_object()) root.emplace(section, *entries.value());
    for (const auto& [key, entry] : entries.members()) {
      const json::value* marks = root.if_contains(section);
      if (section != "rules" && (marks == nullptr || !JsonView(*marks)[key])) continue;
      for (const auto& [name, value] : entry.members())
        object_at(object_at(root, section), key).emplace(name, *value.value());
    }
  }
}

Result<json::value> parse_part(std::string_view text) {
  Result<json::value> parsed = parse_json(text);
  if (!parsed) return fail(cat("its ledger is ", parsed.error().message));
  const std::int64_t version = JsonView(*parsed)["v"].integer().value_or(0);
  if (version > kVersion)
    return fail(cat("its ledger has version ", version, ", from a newer nodemark"));
  if (version != kVersion) return fail("its ledger is damaged");
  return parsed;
}

}  // namespace

LedgerText encode_ledger(const Ledger& ledger) {
  json::monotonic_resource arena;
  json::object core(&arena), extension(&arena);
  for (json::object* root : {&core, &extension}) {
    (*root)["v"] = kVersion;
    if (!ledger.uid.empty()) (*root)["uid"] = ledger.uid.view();
  }
  const auto add = [&](std::string_view section, std::string_view key, const auto& content) {
    json::object entry(&arena);
    encode(content, entry);
    split_off(entry,
              [&]() -> json::object& { return object_at(object_at(extension, section), key); });
    if (!entry.empty()) object_at(core, section)[key] = std::move(entry);
  };
  for (const auto& [key, holding] : ledger.marks) add(to_string(key.kind), to_string(key), holding);
  for (const auto& [source, state] : ledger.progress) add("rules", source, state);
  encode_unknown(ledger.unknown, core);
  const auto text = [](const json::object& root) {
    const std::size_t heading = root.count("v") + root.count("uid");
    return root.size() > heading ? MarkValue(json::serialize(root)) : std::nullopt;
  };
  // Without the uid, most nodes have the same extension, and share it in memory. But a finished
  // round must be believed even after release 0.1.0 has removed the core.
  const auto has_round = [](const auto& entry) { return entry.second.round.has_value(); };
  if (!ledger.marks.empty() && std::ranges::none_of(ledger.progress, has_round))
    extension.stable_erase("uid");
  return {text(core), text(extension)};
}

Result<Ledger> decode_ledger(const LedgerText& text) {
  if (text.empty()) return Ledger();
  Result<json::value> root = text.core ? parse_part(*text.core) : json::value(json::object());
  if (!root) return pass_on(root);
  if (text.extension) {
    const Result<json::value> extension = parse_part(*text.extension);
    if (!extension) return pass_on(extension);
    const std::string_view uid = JsonView(*extension)["uid"].text();
    if (!text.core || uid.empty() || uid == JsonView(*root)["uid"].text())
      join_extension(root->get_object(), *extension);
  }
  Reader reader;
  Ledger ledger = reader.read(*root);
  if (!reader.whole) return fail("its ledger is damaged");
  return ledger;
}

}  // namespace nodemark
