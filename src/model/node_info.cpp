#include "model/node_info.h"

#include <vector>

namespace nodemark {
namespace {

constexpr std::array kIds{&NodeInfo::machine_id, &NodeInfo::system_uuid, &NodeInfo::boot_id};

const Atom& name_at(std::size_t index) {
  static const std::vector<Atom> kAtoms(NodeInfo::kNames.begin(), NodeInfo::kNames.end());
  return kAtoms[index];
}

}  // namespace

NodeInfo NodeInfo::from(const std::array<std::string_view, kNames.size()>& texts) {
  NodeInfo info;
  info.software.reserve(texts.size() - kIds.size());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (i < kIds.size()) {
      info.*kIds[i] = texts[i];
    } else if (!texts[i].empty()) {
      info.software.set(name_at(i), Atom(texts[i]));
    }
  }
  return info;
}

std::optional<Atom> NodeInfo::get(const Atom& name) const {
  for (std::size_t i = 0; i < kIds.size(); ++i) {
    if (name == name_at(i) && !(this->*kIds[i]).empty()) return this->*kIds[i];
  }
  return software.get(name);
}

}  // namespace nodemark
