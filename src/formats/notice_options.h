// Every flag and variable about notices, aws-node-termination-handler's (NTH's) among them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace nodemark {

enum class Process : std::uint8_t { kAgent, kController };

struct NoticeOption {
  enum class Scope : std::uint8_t {
    kAgent,       // Means something to the agent only.
    kController,  // To the controller only.
    kBoth,
    kGeneral  // To both, and is common enough not to show that notices are wanted.
  };

  std::string_view variable;  // Empty if it is only a flag.
  std::string_view flag;
  std::string_view value_name;  // Empty for a switch.
  Scope scope = Scope::kBoth;
  std::string_view help;  // Of one that is not supported: why not.
  // If not empty the option is not supported, and only this value, which asks for nothing, passes.
  std::string_view only;

  // The variable's name, or the flag's if it has none.
  std::string_view name() const { return variable.empty() ? flag : variable; }
  bool applies_to(Process process) const {
    return scope != (process == Process::kAgent ? Scope::kController : Scope::kAgent);
  }
};

std::span<const NoticeOption> notice_options();

}  // namespace nodemark
