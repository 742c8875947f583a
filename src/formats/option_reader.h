#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "formats/notice_settings.h"

namespace nodemark {

// Reads options by name, and gathers the mistakes in them.
class OptionReader {
 public:
  OptionReader(const NoticeFlags& flags, const Environment& environment) {
    for (const NoticeOption& option : notice_options()) {
      if (const auto flag = flags.values.find(option.flag); flag != flags.values.end()) {
        given_[option.name()] = {option.flag, flag->second};
      } else if (!option.variable.empty()) {
        const std::string value = environment(std::string(option.variable)).value_or("");
        // Kubernetes sets PROMETHEUS_SERVER_PORT=tcp://... beside a Service of that name.
        const bool service_link = option.variable.ends_with("_PORT") && value.starts_with("tcp://");
        if (!trim(value).empty() && !service_link) given_[option.name()] = {option.variable, value};
      }
    }
  }

  bool has(std::string_view name) const { return given_.contains(name); }
  void forget(std::string_view name) { given_.erase(name); }
  // As the user wrote it: the flag or the variable.
  std::string_view spelling(std::string_view name) const {
    return has(name) ? given_.at(name).spelling : name;
  }
  void complain(std::string_view name, std::string_view what) {
    problems_.push_back(cat(spelling(name), ": ", what));
  }
  const std::vector<std::string>& problems() const { return problems_; }

  std::string text(std::string_view name) const { return has(name) ? given_.at(name).value : ""; }

  template <typename Parse>
  auto parsed(std::string_view name, Parse parse) {
    std::optional<typename decltype(parse(""))::value_type> value;
    if (!has(name)) return value;
    if (auto result = parse(text(name))) {
      value = std::move(*result);
    } else {
      complain(name, result.error().message);
    }
    return value;
  }

  std::optional<bool> boolean(std::string_view name) {
    return parsed(name, [](std::string_view given) -> Result<bool> {
      if (const auto value = parse_boolean(given)) return *value;
      return fail(cat(quote(given), " is neither true nor false"));
    });
  }

  std::optional<std::int64_t> number(std::string_view name, std::int64_t least, std::int64_t most) {
    return parsed(name, [&](std::string_view given) -> Result<std::int64_t> {
      const auto value = parse_integer(given);
      if (value && *value >= least && *value <= most) return *value;
      return fail(cat(quote(given), " is not a whole number from ", least, " to ", most));
    });
  }

  // NTH writes "not set" as a negative number.
  std::optional<Duration> seconds(std::string_view name, std::int64_t least, std::int64_t most) {
    if (parse_integer(text(name)).value_or(0) < 0) return std::nullopt;
    const auto value = number(name, least, most);
    return value ? std::optional<Duration>(*value * 1s) : std::nullopt;
  }

  // Of an option that NTH has renamed, the name that counts.
  std::string_view either(std::string_view name, std::string_view old_name) const {
    return has(name) ? name : old_name;
  }

 private:
  struct Given {
    std::string_view spelling;
    std::string value;
  };
  std::map<std::string_view, Given> given_;
  std::vector<std::string> problems_;
};

}  // namespace nodemark
