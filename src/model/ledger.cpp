#include "model/ledger.h"

#include <algorithm>

#include "model/keys.h"

namespace nodemark {

bool Claim::outranks(const Claim& other) const {
  const bool plain = role == Role::kMark;
  if (plain != (other.role == Role::kMark)) return !plain;
  return priority != other.priority ? priority > other.priority : source < other.source;
}

bool Holding::claimed_by(const Atom& source) const {
  return std::ranges::find(claims, source, &Claim::source) != claims.end();
}

const Holding* Ledger::find(const MarkKey& key) const {
  const auto found = marks.find(key);
  return found != marks.end() ? &found->second : nullptr;
}

Progress Ledger::progress_of(const Atom& source) const {
  const auto found = progress.find(source);
  return found != progress.end() ? found->second : Progress();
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

Result<Ledger> read_ledger(const Node& node) {
  const std::optional<Atom> text = node.annotations.get(kLedgerAnnotation);
  if (!text) return Ledger();
  Result<Ledger> ledger = decode_ledger(*text);
  if (ledger && !ledger->uid.empty() && ledger->uid != node.uid) return Ledger();
  return ledger;
}

std::set<Atom> ledger_sources(std::span<const Node> nodes) {
  std::set<Atom> sources;
  for (const Node& node : nodes) {
    for (const Atom& source : read_ledger(node).value_or(Ledger()).sources())
      sources.insert(source);
  }
  return sources;
}

}  // namespace nodemark
