// A command as data. Only command_line.cpp includes the parser, which is slow to compile, and
// shell completion is made from the same description.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/async.h"
#include "kube/api.h"
#include "model/atom.h"

namespace nodemark::cli {

inline constexpr int kExitOk = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitFound = 3;  // plan --fail-on.

struct Option {
  std::string names;       // "-f,--filename", or "NODE" for a positional argument.
  std::string value_name;  // Such as "FILE"; empty for a switch or a positional argument.
  std::string help;
  // A switch also takes "=false". A list takes one value each time that the option is given.
  std::variant<bool*, std::optional<bool>*, std::string*, std::optional<std::string>*,
               std::vector<std::string>*, Duration*, std::optional<Duration>*>
      target;
  std::vector<std::string> choices;  // Empty: any value. For a switch: more words for true.
  bool required = false;
  std::string group;    // A heading in the help; empty for "Options".
  bool hidden = false;  // Left out of the help.

  bool is_positional() const { return !names.starts_with('-'); }
  bool is_switch() const { return target.index() <= 1; }
};

struct Globals {
  kube::ConfigChoice config;
  std::optional<std::string> log_format;
};

struct Command {
  std::string name, summary;
  std::string details;  // Examples and exit codes, shown after the options.
  std::vector<Option> options;
  std::vector<Command> subcommands;
  std::string stray_word_follows;  // What a user most likely left out before a word, such as "-f".
  // Owns what the options point to. Empty for a command that only has subcommands.
  std::function<Task<int>(const Globals&)> run;
};

// Prints the message on standard error, for a command to return `status`.
int report_error(std::string_view message, int status = kExitFailure);
void report_warning(std::string_view message);

// Takes a name as `kubectl get -o name` prints it, too.
std::string_view without_kind(std::string_view name, std::string_view kind);
// Without "node/". Fails if that is no node's name.
Result<Atom> node_name(std::string_view given);

}  // namespace nodemark::cli
