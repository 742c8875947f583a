// The protobuf wire format, as far as reading the API server's answers needs it.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace nodemark::kube::wire {

// What every answer starts with.
inline constexpr std::string_view kMagic{"k8s\0", 4};

// Of `bytes` and `integer`, the one that the field's wire type does not fill stays empty.
struct Field {
  std::uint32_t number = 0;
  std::string_view bytes;
  std::int64_t integer = 0;
};

// Nested messages are stepped over, not read. Call it inside `guarded`.
void each_field(std::string_view message, auto&& visit) {
  protozero::pbf_reader reader(message.data(), message.size());
  while (reader.next()) {
    Field field{reader.tag()};
    if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      field.integer = reader.get_int64();
    } else {
      reader.skip();
    }
    visit(field);
  }
}

// The bytes of the field with that number; empty if there is none. Call it inside `guarded`.
inline std::string_view bytes_of(std::string_view message, std::uint32_t number) {
  std::string_view found;
  each_field(message, [&](const Field& field) {
    if (field.number == number) found = field.bytes;
  });
  return found;
}

// Runs `read`, which returns a Result, and turns malformed input into its error.
auto guarded(auto&& read) -> decltype(read()) {
  try {
    return read();
  } catch (const protozero::exception& error) {
    return fail(cat("the API server sent malformed protobuf: ", error.what()));
  }
}

// The bare message inside the envelope that every answer has.
inline Result<std::string_view> unwrap(std::string_view body) {
  if (!body.starts_with(kMagic)) {
    return fail(cat("the answer is not Kubernetes protobuf: ", quote(body)));
  }
  return guarded([&] { return Result<std::string_view>(bytes_of(body.substr(kMagic.size()), 2)); });
}

}  // namespace nodemark::kube::wire
