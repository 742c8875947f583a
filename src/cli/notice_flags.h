// The options of formats/notice_options.h, for `agent` and `controller`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "formats/notice_settings.h"

namespace nodemark::cli {

class NoticeArguments {
 public:
  explicit NoticeArguments(Process process) : process_(process) {}

  // `command` with the options added. They point into this object.
  Command added_to(Command command);

  // Also sets the log's level and format, and logs what was given and has no effect.
  Result<NoticeSettings> read(const Globals& globals) const;

 private:
  Process process_;
  std::map<std::string_view, std::optional<bool>> switches_;  // By flag.
  std::map<std::string_view, std::optional<std::string>> values_;
  std::vector<std::string> on_;
};

}  // namespace nodemark::cli
