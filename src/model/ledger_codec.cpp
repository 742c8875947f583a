// Version 1 of the ledger. Members with nothing to say are left out:
//
//   {"v": 1, "uid": "...",
//    "label" | "annotation" | "taint" | "cordon": {
//      KEY: {"was": "...", "wasAdded": TIME,
//            "by": [{"rule": SOURCE, "value": "...", "priority": 5, "keep": true, "role":
//            "gate"}]}},
//    "rules": {SOURCE: {"picked": true, "evictingSince": TIME, ...}}}
#include <algorithm>
#include <boost/json/monotonic_resource.hpp>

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
    {"counted", &Progress::counted},
    {"drained", &Progress::drained},
    {"gateOpened", &Progress::gate_opened}};
constexpr std::pair<const char*, std::optional<Time> Progress::*> kTimes[] = {
    {"clearAt", &Progress::clear_at},
    {"evictingSince", &Progress::evicting_since},
    {"gatedSince", &Progress::gated_since}};

void encode(const Holding& holding, json::object& out) {
  if (holding.was) out["was"] = holding.was->view();
  if (holding.was_added) out["wasAdded"] = format_time(*holding.was_added);
  json::array& claims = out["by"].emplace_array();
  for (const Claim& claim : holding.claims) {
    json::object& entry = claims.emplace_back(json::object()).get_object();
    entry["rule"] = claim.source.view();
    if (claim.value) entry["value"] = claim.value->view();
    if (claim.priority != 0) entry["priority"] = claim.priority;
    if (claim.keep) entry["keep"] = true;
    if (claim.role != Claim::Role::kMark) entry["role"] = kRoles.at(std::size_t(claim.role));
  }
}

void encode(const Progress& state, json::object& out) {
  for (const auto& [name, flag] : kFlags) {
    if (state.*flag) out[name] = true;
  }
  for (const auto& [name, time] : kTimes) {
    if (state.*time) out[name] = format_time(*(state.*time), 3);
  }
}

// Reads members strictly: `whole` turns false at one that is unknown or of the wrong type.
class Reader {
 public:
  Ledger read(JsonView root) {
    Ledger ledger;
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
      } else {
        expect(name == "v");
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
    for (const auto& [name, value] : members(view)) {
      if (name == "rule") {
        read.source = text(value);
      } else if (name == "value") {
        read.value = mark_value(kind, value);
      } else if (name == "priority" && value.integer()) {
        read.priority = value.integer().value_or(0);
      } else if (name == "role") {
        const auto* role = std::ranges::find(kRoles, text(value).view());
        if (expect(role != kRoles.end())) read.role = Claim::Role(role - kRoles.begin());
      } else {
        read.keep = expect(name == "keep" && value.is_true());
      }
    }
    expect(!read.source.empty());
    return read;
  }

  Holding holding(MarkKind kind, JsonView view) {
    Holding read;
    for (const auto& [name, value] : members(view)) {
      if (name == "was") {
        read.was = mark_value(kind, value);
      } else if (name == "wasAdded") {
        read.was_added = time(value);
      } else if (expect(name == "by")) {
        for (const JsonView item : value.items()) read.claims.push_back(claim(kind, item));
      }
    }
    expect(!read.claims.empty());
    return read;
  }

  Progress progress(JsonView view) {
    Progress read;
    std::size_t known = 0;
    for (const auto& [name, flag] : kFlags) {
      read.*flag = view[name].is_true();
      known += read.*flag ? 1 : 0;
    }
    for (const auto& [name, when] : kTimes) {
      read.*when = view[name] ? time(view[name]) : std::nullopt;
      known += read.*when ? 1 : 0;
    }
    expect(known == members(view).size());
    return read;
  }
};

}  // namespace

std::string encode_ledger(const Ledger& ledger) {
  json::monotonic_resource arena;
  json::object root(&arena);
  root["v"] = kVersion;
  if (!ledger.uid.empty()) root["uid"] = ledger.uid.view();
  for (const auto& [key, holding] : ledger.marks) {
    encode(holding, object_at(object_at(root, to_string(key.kind)), to_string(key)));
  }
  for (const auto& [source, state] : ledger.progress) {
    encode(state, object_at(object_at(root, "rules"), source));
  }
  return json::serialize(root);
}

Result<Ledger> decode_ledger(std::string_view text) {
  const Result<json::value> parsed = parse_json(text);
  if (!parsed) return fail(cat("its ledger is ", parsed.error().message));
  const std::int64_t version = JsonView(*parsed)["v"].integer().value_or(0);
  if (version > kVersion) {
    return fail(cat("its ledger has version ", version, ", from a newer nodemark"));
  }
  Reader reader;
  Ledger ledger = reader.read(*parsed);
  if (version != kVersion || !reader.whole) return fail("its ledger is damaged");
  return ledger;
}

}  // namespace nodemark
