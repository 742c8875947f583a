// When each node is to be planned again. It does no I/O and reads no clock.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "base/clock.h"
#include "model/atom.h"

namespace nodemark {

// At most one alarm for each name.
class Alarms {
 public:
  void set(const Atom& name, std::optional<Time> time);
  std::optional<Time> next() const;
  // Removes and returns one that is due.
  std::optional<Atom> take_due(Time now);

 private:
  std::unordered_map<Atom, Time> by_name_;
  std::set<std::pair<Time, Atom>> by_time_;
};

}  // namespace nodemark
