#include "cli/command_line.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"

namespace nodemark::cli {
namespace {

CLI::Option* bind(CLI::App& app, const Option& option, bool* target) {
  return app.add_flag(option.names, *target, option.help);
}

CLI::Option* bind(CLI::App& app, const Option& option, std::optional<bool>* target) {
  return app.add_flag_function(
      option.names, [target](std::int64_t count) { *target = count > 0; }, option.help);
}

CLI::Option* bind(CLI::App& app, const Option& option, std::vector<std::string>* target) {
  return app.add_option(option.names, *target, option.help)
      ->allow_extra_args(option.is_positional());
}

template <typename Value>
CLI::Option* bind(CLI::App& app, const Option& option, Value* target) {
  const auto assign = [&, target](const std::string& text) {
    if constexpr (std::is_assignable_v<Value&, Duration>) {
      const Result<Duration> duration = parse_duration(text);
      if (!duration) throw CLI::ValidationError(option.names, duration.error().message);
      *target = *duration;
    } else {
      *target = text;
    }
  };
  return app.add_option_function<std::string>(option.names, assign, option.help)->take_last();
}

// Sets `chosen` to the command that the arguments end up naming.
void declare(CLI::App& app, const Command& command, const Command*& chosen) {
  app.footer(command.details);
  app.fallthrough();
  app.require_subcommand(0, 1);
  app.preparse_callback([&](std::size_t /*remaining*/) { chosen = &command; });
  for (const Option& option : command.options) {
    CLI::Option* bound = std::visit([&](auto* to) { return bind(app, option, to); }, option.target);
    bound->type_name(option.value_name)->required(option.required);
    if (option.is_switch() && !option.choices.empty()) {
      bound->transform([&option](const std::string& word) {
        return std::ranges::count(option.choices, word) > 0 ? "true" : word;
      });
    } else if (!option.choices.empty()) {
      bound->check(CLI::IsMember(option.choices));
    }
    if (!option.group.empty()) bound->group(option.group);
    if (option.hidden) bound->group("");
  }
  for (const Command& subcommand : command.subcommands) {
    declare(*app.add_subcommand(subcommand.name, subcommand.summary), subcommand, chosen);
  }
}

// In the reverse order, which the parser wants. The commands that take the flags of
// aws-node-termination-handler also take them with one dash, as it does.
std::vector<std::string> words_for(const CLI::App& app, int argc, const char* const* argv) {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (!words.empty() && words[0] == "version") words[0] = "--version";
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (!words.empty() && (words[0] == "agent" || words[0] == "controller")) {
    const CLI::App* command = app.get_subcommand(words[0]);
    for (std::string& word : words) {
      const std::string flag = cat("-", split(word, '=').front());
      if (flag.starts_with("--") && command->get_option_no_throw(flag) != nullptr) {
        word.insert(0, "-");
      }
    }
  }
  std::ranges::reverse(words);
  return words;
}

// For a word that is no option, and for which the command has no place.
std::optional<std::string> explain_stray(std::string_view word, const Command& command) {
  if (!command.stray_word_follows.empty()) {
    return cat(quote(word), " is not known here; did you mean `nodemark ", command.name, " ",
               command.stray_word_follows, " ", printable(word), "`?");
  }
  if (command.subcommands.empty()) return std::nullopt;
  std::vector<std::string_view> names;
  for (const Command& subcommand : command.subcommands) names.emplace_back(subcommand.name);
  return cat(quote(word), " is not a command; ", suggest(word, names));
}

// The parser's complaint, with the command or option that an unknown word is nearest to. The value
// of an unknown option may be a secret, so it is not repeated.
std::string explain(const CLI::ParseError& error, const CLI::App& app, const Command& command) {
  std::vector<std::string_view> known;
  for (const Command& subcommand : command.subcommands) known.emplace_back(subcommand.name);
  for (const Option& option : command.options) {
    for (const std::string_view name : split(option.names, ',')) {
      if (name.size() > 2) known.push_back(name);
    }
  }
  const std::vector<std::string> left = app.remaining(true);
  for (const std::string& word : left) {
    const std::string_view name = split(word, '=').front();
    // These two are kubectl's.
    const bool asks_for_local =
        command.name == "drain" && (name == "--force" || name == "--delete-emptydir-data");
    const auto near = asks_for_local ? "--delete-local-data" : nearest(name, known);
    if (!near && (!name.starts_with('-') || name == "--")) continue;
    const bool is_command = near && !near->starts_with('-');
    return cat(quote(name), is_command ? " is not a command" : " is not known here",
               near ? cat("; did you mean ", *near, "?") : "");
  }
  return left.empty() ? error.what() : explain_stray(left.front(), command).value_or(error.what());
}

int unless_output_is_lost(int status) {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  return report_error("the output could not be written, or only in part");
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  Globals globals;
  const Command root = root_command(globals);
  const Command* chosen = &root;
  {
    CLI::App app(root.summary, root.name);
    app.set_version_flag("--version", cat(root.name, " ", version()));
    declare(app, root, chosen);
    try {
      app.parse(words_for(app, argc, argv));
    } catch (const CLI::Success& done) {
      const std::vector<std::string> left = app.remaining(true);
      if (chosen == &root && !left.empty() && !left.front().starts_with('-'))
        return report_error(explain_stray(left.front(), root).value_or(""), kExitUsage);
      return unless_output_is_lost(app.exit(done));
    } catch (const CLI::ParseError& error) {
      return report_error(cat(explain(error, app, *chosen), "\nSee --help."), kExitUsage);
    }
    if (!chosen->run) {
      std::cerr << app.help();
      return kExitUsage;
    }
  }
  const bool text = globals.log_format ? globals.log_format == "text" : isatty(STDERR_FILENO) != 0;
  log::set_format(text ? log::Format::kText : log::Format::kJson);
  return unless_output_is_lost(run(chosen->run(globals)));
}

}  // namespace nodemark::cli
