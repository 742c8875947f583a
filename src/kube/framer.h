// Cuts the bytes of a watch into frames, however they are split on the way. No I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace nodemark::kube {

class Framer {
 public:
  // Protobuf frames follow a 4-byte big-endian length; JSON frames end with a newline.
  enum class Style : std::uint8_t { kLengthPrefixed, kLines };

  // etcd stores objects of up to 1.5 MiB by default, and JSON can take several times that.
  static constexpr std::size_t kLongestFrame = std::size_t{16} << 20U;

  explicit Framer(Style style, std::size_t limit = kLongestFrame) : style_(style), limit_(limit) {}

  // Takes the next frame off the front of `input`, or, if none ends there, keeps all that is left.
  // A frame is valid until the next call. One that lies wholly in `input` is not copied.
  Result<std::optional<std::string_view>> next(std::string_view& input);

  // Whether the input so far ends inside a frame.
  bool midway() const { return !partial_.empty() && !delivered_; }

 private:
  // The size of the frame that `partial_` and then `input` begin, with its prefix or newline, if
  // they are enough to tell.
  std::optional<std::size_t> full_size(std::string_view input) const;

  Style style_;
  std::size_t limit_;
  std::string partial_;
  bool delivered_ = false;  // `partial_` holds the frame that was last returned.
};

}  // namespace nodemark::kube
