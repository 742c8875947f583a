// Lenient reading of JSON that a server wrote: what is absent or of another type reads as empty.
#pragma once

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace nodemark {

namespace json = boost::json;

// Refuses nesting deeper than 100.
Result<json::value> parse_json(std::string_view text);

// As json::serialize, but onto the end of `out`.
void append_json(std::string& out, const json::value& value);
void append_json_string(std::string& out, std::string_view text);

// That member, made an empty object first if it is absent or anything else.
json::object& object_at(json::object& parent, std::string_view key);

// Points into a value that must outlive it.
class JsonView {
 public:
  JsonView() = default;
  JsonView(const json::value& value) : value_(&value) {}

  // False if absent or null.
  explicit operator bool() const { return value_ != nullptr && !value_->is_null(); }
  const json::value* value() const { return value_; }

  JsonView operator[](std::string_view key) const;
  JsonView operator[](const char* key) const { return (*this)[std::string_view(key)]; }
  std::vector<JsonView> items() const;
  std::vector<std::pair<std::string_view, JsonView>> members() const;

  std::string_view text() const;
  std::string string() const { return std::string(text()); }
  std::optional<std::int64_t> integer() const;
  std::optional<Time> time() const { return parse_time(text()); }
  bool is_true() const;

 private:
  const json::value* value_ = nullptr;
};

}  // namespace nodemark
