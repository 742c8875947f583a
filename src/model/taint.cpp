#include "model/taint.h"

#include "base/text.h"

namespace nodemark {

std::string_view to_string(Effect effect) {
  constexpr std::array<std::string_view, 3> kNames{"NoSchedule", "PreferNoSchedule", "NoExecute"};
  return kNames.at(static_cast<std::size_t>(effect));
}

Result<Effect> parse_effect(std::string_view text) {
  for (const Effect effect : kEffects) {
    if (text == to_string(effect)) return effect;
  }
  return fail(
      cat(quote(text), " is not a taint effect: use NoSchedule, PreferNoSchedule or NoExecute"));
}

std::string to_string(const Taint& taint) {
  return cat(taint.key, taint.value.empty() ? "" : "=", taint.value, ":", to_string(taint.effect));
}

}  // namespace nodemark
