// One line on standard error for each thing worth knowing, as JSON or as text for a terminal.
#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace nodemark::log {

enum class Format { kText, kJson };
enum class Level { kDebug, kInfo, kWarning, kError };

struct Field {
  std::string_view name;
  std::variant<std::nullptr_t, std::string_view, std::int64_t> value;

  Field(std::string_view field, std::string_view text) : name(field), value(text) {}
  Field(std::string_view field, std::integral auto number)
      : name(field), value(static_cast<std::int64_t>(number)) {}
  template <typename Text>
  Field(std::string_view field, const std::optional<Text>& text) : name(field) {
    if (text) value = std::string_view(*text);
  }
};
using Fields = std::initializer_list<Field>;

void set_format(Format format);
void set_level(Level least);
// Keeps this text on a terminal's last line, below whatever is logged. Empty takes it away.
void set_status_line(std::string text);

std::string render(Format format, Level level, std::string_view message, Fields fields);
void write(Level level, std::string_view message, Fields fields);

// The lines logged while one of these lives go out in one write, at its end. They do not nest.
class Batch {
 public:
  Batch();
  ~Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
};

inline void debug(std::string_view text, Fields fields = {}) { write(Level::kDebug, text, fields); }
inline void info(std::string_view text, Fields fields = {}) { write(Level::kInfo, text, fields); }
inline void warn(std::string_view text, Fields fields = {}) {
  write(Level::kWarning, text, fields);
}
inline void error(std::string_view text, Fields fields = {}) { write(Level::kError, text, fields); }

}  // namespace nodemark::log
