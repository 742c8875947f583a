#include "kube/framer.h"

#include <utility>

#include "base/text.h"

namespace nodemark::kube {
namespace {

constexpr std::size_t kPrefixBytes = 4;
// A buffer that one huge object has grown past this is given back.
constexpr std::size_t kLargestKeptBuffer = std::size_t{64} << 10U;

}  // namespace

std::optional<std::size_t> Framer::full_size(std::string_view input) const {
  if (style_ == Style::kLines) {
    const std::size_t newline = input.find('\n');
    if (newline == std::string_view::npos) return std::nullopt;
    return partial_.size() + newline + 1;
  }
  if (partial_.size() + input.size() < kPrefixBytes) return std::nullopt;
  std::size_t length = 0;
  for (std::size_t i = 0; i < kPrefixBytes; ++i) {
    const char byte = i < partial_.size() ? partial_[i] : input[i - partial_.size()];
    length = length << 8U | static_cast<unsigned char>(byte);
  }
  return kPrefixBytes + length;
}

Result<std::optional<std::string_view>> Framer::next(std::string_view& input) {
  if (std::exchange(delivered_, false)) {
    partial_.clear();
    if (partial_.capacity() > kLargestKeptBuffer) partial_.shrink_to_fit();
  }
  const std::size_t overhead = style_ == Style::kLines ? 1 : kPrefixBytes;
  const std::size_t available = partial_.size() + input.size();
  const std::size_t size = full_size(input).value_or(available + 1);
  if (size > limit_ + overhead) return fail(cat("a watch event is over ", limit_, " bytes long"));
  if (size > available) {
    partial_ += std::exchange(input, {});
    return std::nullopt;
  }
  std::string_view frame = input.substr(0, size - partial_.size());
  input.remove_prefix(frame.size());
  if (!partial_.empty()) {
    frame = partial_ += frame;
    delivered_ = true;
  }
  return frame.substr(style_ == Style::kLines ? 0 : kPrefixBytes, size - overhead);
}

}  // namespace nodemark::kube
