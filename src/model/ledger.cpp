#include "model/ledger.h"

#include <algorithm>

#include "model/keys.h"

namespace nodemark {

bool Claim::outranks(const Claim& other) const {
  const bool plain = role == Role::kMark;
  if (plain != (other.role == Role::kMark)) return !plain;
  return priority != other.priority ? priority > other.priority : source < other.source;
}

const Claim* Holding::claim_of(const Atom& source) const {
  const auto found = std::ranges::find(claims, source, &Claim::source);
  return found != claims.end() ? &*found : nullptr;
}

constexpr std::array<std::string_view, 11> kPhaseNames{
    "None",    "Waiting", "Claimed",   "Closed",    "Checking", "Evicting",
    "Drained", "Placing", "Rebooting", "Verifying", "Settling"};

std::string_view to_string(Phase phase) { return kPhaseNames.at(static_cast<std::size_t>(phase)); }

std::optional<Phase> parse_phase(std::string_view text) {
  const auto* found = std::ranges::find(kPhaseNames, text);
  return found != kPhaseNames.end() ? std::optional(Phase(found - kPhaseNames.begin()))
                                    : std::nullopt;
}

const Holding* Ledger::find(const MarkKey& key) const {
  const auto found = marks.find(key);
  return found != marks.end() ? &found->second : nullptr;
}

const Claim* Ledger::claim(const MarkKey& key, const Atom& source) const {
  const Holding* holding = find(key);
  return holding != nullptr ? holding->claim_of(source) : nullptr;
}

const Progress& Ledger::progress_of(const Atom& source) const {
  static const Progress kNone;
  const auto found = progress.find(source);
  return found != progress.end() ? found->second : kNone;
}

void Ledger::set_progress(const Atom& source, const Progress& state) {
  if (state == Progress()) {
    progress.erase(source);
  } else {
    progress[source] = state;
  }
}

std::vector<Atom> Ledger::sources() const {
  std::vector<Atom> named;
  for (const auto& [key, holding] : marks) {
    for (const Claim& claim : holding.claims) named.push_back(claim.source);
  }
  for (const auto& [source, state] : progress) named.push_back(source);
  std::ranges::sort(named);
  named.erase(std::unique(named.begin(), named.end()), named.end());
  return named;
}

void Ledger::keep_unknown_members(const Ledger& earlier) {
  unknown = earlier.unknown;
  for (const auto& [key, old] : earlier.marks) {
    const auto kept = marks.find(key);
    if (kept == marks.end()) continue;
    kept->second.unknown = old.unknown;
    for (Claim& claim : kept->second.claims) {
      if (const Claim* before = old.claim_of(claim.source)) claim.unknown = before->unknown;
    }
  }
}

LedgerText LedgerText::of(const Node& node) {
  return {node.annotations.get(kLedgerAnnotation),
          node.annotations.get(kLedgerExtensionAnnotation)};
}

Result<Ledger> read_ledger(const Node& node) { return decode_ledger(LedgerText::of(node)); }

void write_ledger(const Ledger& ledger, Node& node) {
  const LedgerText text = encode_ledger(ledger);
  node.annotations.set(kLedgerAnnotation, text.core);
  node.annotations.set(kLedgerExtensionAnnotation, text.extension);
}

std::set<Atom> ledger_sources(std::span<const Node> nodes) {
  std::set<Atom> sources;
  for (const Node& node : nodes) {
    const Result<Ledger> ledger = read_ledger(node);
    if (ledger) std::ranges::copy(ledger->sources(), std::inserter(sources, sources.end()));
  }
  return sources;
}

}  // namespace nodemark
