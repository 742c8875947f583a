#include "base/random.h"

#include <random>

#include "base/encoding.h"

namespace nodemark {
namespace {

std::mt19937_64& generator() {
  static std::mt19937_64 seeded = [] {
    std::random_device device;
    std::seed_seq seeds{device(), device(), device(), device()};
    return std::mt19937_64(seeds);
  }();
  return seeded;
}

}  // namespace

std::string random_hex(std::size_t bytes) {
  std::string raw(bytes, '\0');
  for (char& byte : raw) byte = static_cast<char>(generator()());
  return hex_encode(raw);
}

Duration random_between(Duration shortest, Duration longest) {
  return Duration(std::uniform_int_distribution(shortest.count(), longest.count())(generator()));
}

}  // namespace nodemark
