#include "base/log.h"

#include <array>
#include <cstdio>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

namespace nodemark::log {
namespace {

constexpr std::array<std::string_view, 4> kLevelNames{"debug", "info", "warning", "error"};

Format chosen_format = Format::kText;
Level least_level = Level::kInfo;
std::string status_line, unwritten;
bool batching = false;

constexpr std::size_t kUsualLine = 256;
constexpr std::string_view kClearLine = "\r\x1b[K";

void append_value(std::string& line, Format format, const Field& field) {
  if (const auto* number = std::get_if<std::int64_t>(&field.value)) return append_to(line, *number);
  const auto* text = std::get_if<std::string_view>(&field.value);
  if (text == nullptr) return append_to(line, "null");
  if (format == Format::kJson) return append_json_string(line, *text);
  const bool plain = !text->empty() && text->find_first_of(" \"=") == std::string_view::npos;
  line += printable(plain ? std::string(*text) : json::serialize(json::string_view(*text)));
}

void flush() {
  if (unwritten.empty()) return;
  if (!status_line.empty()) unwritten = cat(kClearLine, unwritten, status_line);
  std::fwrite(unwritten.data(), 1, unwritten.size(), stderr);
  unwritten.clear();
}

}  // namespace

void set_format(Format format) { chosen_format = format; }
void set_level(Level least) { least_level = least; }

void set_status_line(std::string text) {
  if (text == status_line) return;
  status_line = std::move(text);
  std::fputs(cat(kClearLine, status_line).c_str(), stderr);
}

std::string render(Format format, Level level, std::string_view message, Fields fields) {
  const std::string_view level_name = kLevelNames.at(static_cast<std::size_t>(level));
  const std::string time = format_time(wall_now(), 3);
  if (format == Format::kText) {
    std::string line = cat(time, " ", level_name, " ", printable(message));
    for (const Field& field : fields)
      append_value(line.append(" ").append(field.name).append("="), format, field);
    return line + "\n";
  }
  std::string line;
  line.reserve(kUsualLine);
  line.append(R"({"time":")").append(time).append(R"(","level":")").append(level_name);
  append_json_string(line.append(R"(","msg":)"), message);
  for (const Field& field : fields) {
    append_value(line.append(",\"").append(field.name).append("\":"), format, field);
  }
  line.append("}\n");
  return line;
}

void write(Level level, std::string_view message, Fields fields) {
  if (level < least_level) return;
  unwritten += render(chosen_format, level, message, fields);
  if (!batching) flush();
}

Batch::Batch() { batching = true; }

Batch::~Batch() {
  batching = false;
  flush();
}

}  // namespace nodemark::log
