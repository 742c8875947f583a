#include "model/notice_policy.h"

#include <algorithm>

#include "base/text.h"

namespace nodemark {
namespace {

struct ActionName {
  std::string_view name;
  bool Actions::*flag;
};
constexpr std::array<ActionName, 5> kActionNames{{{"cordon", &Actions::cordon},
                                                  {"drain", &Actions::drain},
                                                  {"taint", &Actions::taint},
                                                  {"taint-noexecute", &Actions::taint_no_execute},
                                                  {"exclude-lb", &Actions::exclude_lb}}};

tl::unexpected<Error> not_an_action(std::string_view given) {
  return fail(cat(quote(given), " is not an action: use none, cordon, drain, taint, ",
                  "taint-noexecute or exclude-lb"));
}

}  // namespace

Result<Actions> parse_actions(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, ',', ' ');
  Actions actions;
  bool none = false;
  for (const std::string_view word : words(spaced)) {
    std::string name = to_lower(word);
    std::ranges::replace(name, '_', '-');
    if (name == "none") {
      none = true;
      continue;
    }
    const auto* known = std::ranges::find(kActionNames, name, &ActionName::name);
    if (known == kActionNames.end()) return not_an_action(word);
    actions.*known->flag = true;
  }
  if (none && actions.any()) return fail(cat(quote(text), " lists none beside other actions"));
  if (!none && !actions.any()) return not_an_action(text);
  return actions;
}

std::string to_string(const Actions& actions) {
  std::vector<std::string_view> names;
  for (const auto& [name, flag] : kActionNames) {
    if (actions.*flag) names.push_back(name);
  }
  return names.empty() ? "none" : join(names, ",");
}

}  // namespace nodemark
