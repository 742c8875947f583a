// The first byte picks the framing and the size of the pieces in which the rest arrives.
#include <string>
#include <vector>

#include "fuzz.h"
#include "kube/framer.h"
#include "kube/watch_event.h"

namespace nodemark {
namespace {

using kube::Framer;

// Up to the first error.
std::vector<std::string> frames_of(std::string_view bytes, Framer::Style style, std::size_t step) {
  Framer framer(style, 4096);
  std::vector<std::string> frames;
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    const std::string copy(bytes.substr(at, step));  // So that a view kept too long dangles.
    for (std::string_view piece = copy; !piece.empty();) {
      const auto frame = framer.next(piece);
      if (!frame) return frames;
      if (const std::optional<std::string_view>& whole = *frame) frames.emplace_back(*whole);
    }
  }
  return frames;
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const auto choice = static_cast<unsigned char>(input.front());
  const bool protobuf = choice % 2 == 0;
  const Framer::Style style = protobuf ? Framer::Style::kLengthPrefixed : Framer::Style::kLines;
  const std::vector<std::string> frames = frames_of(input.substr(1), style, input.size());
  require(frames == frames_of(input.substr(1), style, choice / 2 + 1),
          "frames do not depend on how the bytes are split");
  for (const std::string& frame : frames) {
    (void)(protobuf ? kube::decode_event : kube::parse_event)(frame);
  }
}

}  // namespace nodemark
