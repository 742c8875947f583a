// The certificates that all replicas share through a Secret. A new one joins the caBundle beside
// the old, is served once every API server has had time to learn of it, and only later is the old
// one dropped. So there is no moment at which a replica serves what the API server distrusts.
#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "net/certificate.h"

namespace nodemark::webhook {

struct KeyRing {
  std::optional<net::Certificate> current, previous;

  // From a Secret's `data`. What does not parse counts as absent.
  static KeyRing read(JsonView data);
  // Leaves the other members alone.
  void write(json::object& data) const;

  // What the API server must trust, in PEM.
  std::string bundle() const;

  // The ring as it should be for a server called `name`. `serving` is what this replica presents
  // now, which bridges the loss of the Secret. `settled` says that the API server trusts `current`.
  KeyRing renewed(const std::string& name, const std::optional<net::Certificate>& serving,
                  bool settled, Time now) const;

  // Null only if the ring has not been renewed.
  const net::Certificate* to_serve(const std::string& name, bool settled, Time now) const;
};

}  // namespace nodemark::webhook
