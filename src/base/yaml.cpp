#include "base/yaml.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>
#include <limits>
#include <sstream>

#include "base/documents.h"
#include "base/text.h"

namespace nodemark {
namespace {

// Whether the text is one of the words, in lower case, in upper case or capitalised.
bool spells(std::string_view text, std::initializer_list<std::string_view> choices) {
  const std::string lower = to_lower(text);
  if (std::ranges::find(choices, lower) == choices.end()) return false;
  return text.substr(1) == lower.substr(1) ||
         std::ranges::none_of(text, [](unsigned char c) { return std::islower(c) != 0; });
}

template <typename Number, typename... Base>
std::optional<Number> whole(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

std::optional<std::uint64_t> parse_in_any_base(std::string_view digits) {
  if (digits.size() < 2 || digits[0] != '0') return whole<std::uint64_t>(digits, 10);
  switch (std::tolower(static_cast<unsigned char>(digits[1]))) {
    case 'x':
      return whole<std::uint64_t>(digits.substr(2), 16);
    case 'o':
      return whole<std::uint64_t>(digits.substr(2), 8);
    case 'b':
      return whole<std::uint64_t>(digits.substr(2), 2);
    default:
      return whole<std::uint64_t>(digits, 8);
  }
}

json::value number_or_string(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '_');
  const int sign = digits.starts_with('-') ? -1 : 1;
  if (sign < 0 || digits.starts_with('+')) digits.erase(0, 1);
  if (const auto size = parse_in_any_base(digits)) {
    if (*size > std::numeric_limits<std::int64_t>::max()) return sign * static_cast<double>(*size);
    return sign * static_cast<std::int64_t>(*size);
  }
  if (digits.find_first_of(".0123456789") != 0) return json::value(text);
  if (const auto number = whole<double>(digits)) return sign * *number;
  const bool infinite = digits[0] == '.' && spells(digits.substr(1), {"inf", "nan"});
  return infinite ? json::value(std::numeric_limits<double>::max()) : json::value(text);
}

bool is_safe_plain(std::string_view text) {
  const auto safe = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '/' || c == '-' || c == '_';
  };
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::ranges::all_of(text, safe) && type_plain_scalar(text).is_string();
}

// As in JSON, but for the characters that YAML forbids or takes for line ends.
std::string yaml_string(std::string_view text) {
  if (is_safe_plain(text)) return std::string(text);
  constexpr std::pair<std::string_view, std::string_view> kEscapes[] = {
      {"\u2028", "\\L"},
      {"\u2029", "\\P"},
      {"\uFEFF", "\\uFEFF"},
      {"\xEF\xBF\xBE", "\\uFFFE"},
      {"\xEF\xBF\xBF", "\\uFFFF"}};
  std::string quoted = printable(json::serialize(json::value(text)));
  for (const auto& [raw, escaped] : kEscapes) boost::replace_all(quoted, raw, escaped);
  return quoted;
}

bool has_parts(const json::value& value) {
  return (value.is_object() && !value.get_object().empty()) ||
         (value.is_array() && !value.get_array().empty());
}

// Continues the last line of `out`, which has reached column `indent`.
void write_yaml(const json::value& value, std::size_t indent, std::string& out) {
  const auto start_line = [&] {
    if (out.ends_with('\n')) out.append(indent, ' ');
  };
  if (!has_parts(value)) {
    out += cat(value.is_string() ? yaml_string(value.get_string()) : json::serialize(value), "\n");
  } else if (value.is_array()) {
    for (const json::value& item : value.get_array()) {
      start_line();
      out += "- ";
      write_yaml(item, indent + 2, out);
    }
  } else {
    for (const auto& member : value.get_object()) {
      start_line();
      out += cat(yaml_string(member.key()), has_parts(member.value()) ? ":\n" : ": ");
      write_yaml(member.value(), indent + 2, out);
    }
  }
}

}  // namespace

json::value type_plain_scalar(std::string_view text) {
  if (text.empty() || text == "~") return nullptr;
  if (text.substr(0, 1).find_first_of("+-.0123456789") == 0) return number_or_string(text);
  if (text.size() > 5) return json::value(text);
  if (spells(text, {"null"})) return nullptr;
  if (spells(text, {"true", "yes", "y", "on"})) return true;
  if (spells(text, {"false", "no", "n", "off"})) return false;
  return json::value(text);
}

Result<json::value> parse_yaml(std::string_view text) {
  std::istringstream stream{std::string(text)};
  json::value first;
  const auto read = read_documents(stream, {}, [&](Document& document) {
    if (first.is_null()) first = std::move(document.value);
  });
  if (!read) return fail(cat("line ", read.error().line, ": ", read.error().what));
  return first;
}

std::string to_yaml(const json::value& value) {
  std::string out;
  write_yaml(value, 0, out);
  return out;
}

}  // namespace nodemark
