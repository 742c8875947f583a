// Completion scripts, written from the same description of the commands that the parser reads.
#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"

namespace nodemark::cli {
namespace {

// One command of the tree, with every option that it takes.
struct Place {
  std::string path;  // Such as "nodemark_explain_pod".
  const Command* command;
  std::vector<Option> options;
};

void add_places(const Command& command, const std::string& path, std::vector<Option> inherited,
                std::vector<Place>& places) {
  inherited.insert(inherited.end(), command.options.begin(), command.options.end());
  std::erase_if(inherited, [](const Option& option) { return option.hidden; });
  places.push_back({path, &command, inherited});
  for (const Command& subcommand : command.subcommands) {
    add_places(subcommand, cat(path, "_", subcommand.name), inherited, places);
  }
}

bool takes_file(const Option& option) {
  const std::string& placeholder = option.is_positional() ? option.names : option.value_name;
  return placeholder == "FILE" || placeholder == "SNAPSHOT";
}

std::string escape(std::string_view text, std::string_view special) {
  std::string out;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) out += '\\';
    out += c;
  }
  return out;
}

std::string shell_word(std::string_view text) {
  return cat("'", join(split(text, '\''), R"('\'')"), "'");
}

// The arms of a `case` on "PATH PREVIOUS_WORD".
std::string bash_arms(const Place& place) {
  std::string arms;
  std::vector<std::string> words, flags;
  bool files = false;
  for (const Command& subcommand : place.command->subcommands) words.push_back(subcommand.name);
  for (const Option& option : place.options) {
    if (option.is_positional()) {
      words.insert(words.end(), option.choices.begin(), option.choices.end());
      files = files || takes_file(option);
      continue;
    }
    std::vector<std::string> patterns;
    for (const std::string_view name : split(option.names, ',')) {
      flags.emplace_back(name);
      patterns.push_back(shell_word(cat(place.path, " ", name)));
    }
    if (option.is_switch()) continue;
    arms += cat("    ", join(patterns, " | "), ") ",
                takes_file(option) ? "files=1" : "words=" + shell_word(join(option.choices, " ")),
                " ;;\n");
  }
  return cat(arms, "    '", place.path, " '*) words=", shell_word(join(words, " ")),
             " flags=", shell_word(join(flags, " ")), files ? " files=1" : "", " ;;\n");
}

std::string bash_script(const std::vector<Place>& places) {
  std::vector<std::string_view> paths;
  std::string arms;
  for (const Place& place : places) {
    if (&place != &places.front()) paths.emplace_back(place.path);
    arms += bash_arms(place);
  }
  return cat(R"(# bash completion for nodemark
_nodemark() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local place=nodemark word words='' flags='' files=''
  # Bash splits --option=value into three words.
  if [[ $current == = ]]; then current=''; fi
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case ${place}_$word in
    )",
             join(paths, " | "), R"() place=${place}_$word ;;
    esac
  done
  case "$place $previous" in
)",
             arms, R"(  esac
  if [[ $current == -* ]]; then words=$flags files=''; fi
  local source=(-W "$words")
  if [[ $files ]]; then
    source=(-f)
    compopt -o filenames 2>/dev/null
  fi
  COMPREPLY=()
  while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen "${source[@]}" -- "$current")
}
complete -F _nodemark nodemark kubectl-nodemark
)");
}

// The option as arguments of `_arguments`, one for each of its names.
std::vector<std::string> zsh_specs(const Option& option) {
  const bool repeats = std::holds_alternative<std::vector<std::string>*>(option.target);
  std::string action = takes_file(option) ? "_files" : " ";
  if (!option.choices.empty()) action = cat("(", join(option.choices, " "), ")");
  if (option.is_positional()) return {cat(repeats ? "*" : "", ":", option.names, ":", action)};
  std::vector<std::string> specs;
  for (const std::string_view name : split(option.names, ',')) {
    const std::string_view joiner = name.starts_with("--") ? "=" : "+";
    specs.push_back(
        cat(repeats ? "*" : "", name, option.is_switch() ? "" : joiner, "[",
            escape(join(words(option.help), " "), "\\[]:"), "]",
            option.is_switch() ? "" : cat(":", escape(option.value_name, "\\:"), " :", action)));
  }
  return specs;
}

std::string zsh_function(const Place& place) {
  const std::vector<Command>& subcommands = place.command->subcommands;
  std::string text = cat("_", place.path, "() {\n  local context state state_descr line\n",
                         "  local -A opt_args\n  _arguments -S");
  for (const Option& option : place.options) {
    for (const std::string& spec : zsh_specs(option)) text += cat(" \\\n    ", shell_word(spec));
  }
  if (subcommands.empty()) return text + "\n}\n\n";
  text += " \\\n    ':command:->command' '*::argument:->argument' && return\n  local commands=(\n";
  for (const Command& subcommand : subcommands) {
    text += cat("    ", shell_word(cat(subcommand.name, ":", subcommand.summary)), "\n");
  }
  return cat(text, "  )\n  if [[ $state == command ]]; then\n    _describe command commands\n",
             "  elif (( $+functions[_", place.path, "_${line[1]}] )); then\n    _", place.path,
             "_${line[1]}\n  fi\n}\n\n");
}

std::string zsh_script(const std::vector<Place>& places) {
  std::string text = "#compdef nodemark kubectl-nodemark\n\n";
  for (const Place& place : places) text += zsh_function(place);
  return text + R"(# Loaded from fpath, or else sourced.
if [[ ${funcstack[1]} == _nodemark ]]; then
  _nodemark "$@"
else
  compdef _nodemark nodemark kubectl-nodemark
fi
)";
}

Task<int> print_script(std::shared_ptr<const std::string> shell) {
  Globals unused;
  const Command root = root_command(unused);
  std::vector<Place> places;
  add_places(root, root.name, {{"-h,--help", "", "Show help and examples"}}, places);
  places.front().options.push_back({"--version", "", "Show the version"});
  print(*shell == "bash" ? bash_script(places) : zsh_script(places));
  co_return kExitOk;
}

}  // namespace

Command completion_command() {
  const auto shell = std::make_shared<std::string>();
  return {.name = "completion",
          .summary = "Print a completion script for bash or zsh",
          .details = R"(Examples:
  source <(nodemark completion bash)                  In ~/.bashrc
  nodemark completion zsh > "${fpath[1]}/_nodemark"   Once, for zsh)",
          .options = {{"SHELL", "", "The shell", shell.get(), {"bash", "zsh"}, true}},
          .run = [shell](const Globals&) { return print_script(shell); }};
}

}  // namespace nodemark::cli
