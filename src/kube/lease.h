// Leader election on a Lease, with the timing of client-go.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kube/api.h"

namespace nodemark::kube {

class Election {
 public:
  // Stands for election from now on, again after each loss. `changed` follows `leading`.
  Election(Api& api, std::string ns, std::string name, std::string identity,
           std::function<void(bool leading)> changed);

  // False from the moment the last renewal is too old, even if the process was suspended, and so
  // well before another can take over. Check it before every write.
  bool leading() const;
  // Why the Lease cannot be read or written, for /readyz; empty if it can.
  std::string trouble() const;

  // Stops standing and, if it leads, frees the Lease for another to take at once.
  Task<> resign();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace nodemark::kube
