#include "control/alarms.h"

namespace nodemark {

void Alarms::set(const Atom& name, std::optional<Time> time) {
  if (const auto found = by_name_.find(name); found != by_name_.end()) {
    by_time_.erase({found->second, name});
    by_name_.erase(found);
  }
  if (!time) return;
  by_name_[name] = *time;
  by_time_.emplace(*time, name);
}

std::optional<Time> Alarms::next() const {
  if (by_time_.empty()) return std::nullopt;
  return by_time_.begin()->first;
}

std::optional<Atom> Alarms::take_due(Time now) {
  if (by_time_.empty() || by_time_.begin()->first > now) return std::nullopt;
  const Atom name = by_time_.begin()->second;
  set(name, std::nullopt);
  return name;
}

}  // namespace nodemark
