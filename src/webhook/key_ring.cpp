#include "webhook/key_ring.h"

#include "base/encoding.h"

namespace nodemark::webhook {
namespace {

using Slot = std::optional<net::Certificate>;

constexpr Duration kLifetime = 365 * 24h;
constexpr Duration kRenewBefore = 90 * 24h;
constexpr Duration kClockSkew = 1h;
// Far longer than any replica takes to change over.
constexpr Duration kOverlap = 10min;
constexpr std::size_t kMostNames = 8;

Slot read_slot(JsonView data, const std::string& stem) {
  return net::Certificate::read(base64_decode(data[stem + ".crt"].text()).value_or(""),
                                base64_decode(data[stem + ".key"].text()).value_or(""));
}

void write_slot(json::object& data, const std::string& stem, const Slot& slot) {
  if (slot) {
    data[stem + ".crt"] = base64_encode(slot->pem);
    data[stem + ".key"] = base64_encode(slot->key_pem);
  } else {
    data.erase(stem + ".crt");
    data.erase(stem + ".key");
  }
}

bool in_date(const Slot& slot, Time now) {
  return slot && slot->not_before <= now && now < slot->not_after;
}

}  // namespace

KeyRing KeyRing::read(JsonView data) {
  return {read_slot(data, "tls"), read_slot(data, "previous")};
}

void KeyRing::write(json::object& data) const {
  write_slot(data, "tls", current);
  write_slot(data, "previous", previous);
}

std::string KeyRing::bundle() const {
  std::string pem;
  for (const Slot* slot : {&current, &previous}) {
    if (*slot) pem += (*slot)->pem;
    if (!pem.empty() && !pem.ends_with('\n')) pem += '\n';
  }
  return pem;
}

KeyRing KeyRing::renewed(const std::string& name, const Slot& serving, bool settled,
                         Time now) const {
  if (current && in_date(current, now) && current->is_for(name) &&
      now < current->not_after - kRenewBefore) {
    const bool changed_over = settled && now >= current->not_before + kClockSkew + kOverlap;
    return {current, changed_over ? std::nullopt : previous};
  }
  // Replicas that go by other names, as during an upgrade, must be content with the new one too.
  std::vector<std::string> names{name};
  for (const std::string& other : current.value_or(net::Certificate()).names) {
    if (other != name && names.size() < kMostNames) names.push_back(other);
  }
  KeyRing ring{net::Certificate::make(names, now - kClockSkew, now + kLifetime)};
  for (const Slot* candidate : {&serving, &current, &previous}) {
    if (!ring.previous && in_date(*candidate, now)) ring.previous = *candidate;
  }
  return ring;
}

const net::Certificate* KeyRing::to_serve(const std::string& name, bool settled, Time now) const {
  if (!settled && previous && in_date(previous, now) && previous->is_for(name)) return &*previous;
  return current ? &*current : nullptr;
}

}  // namespace nodemark::webhook
