// Reads a stream of YAML or JSON documents, holding one in memory at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <istream>
#include <string>
#include <vector>

#include "base/json.h"

namespace nodemark {

// The first two bound each document or item of a List, and also all that a stream's anchors and
// aliases copy.
inline constexpr std::size_t kMostDocumentBytes = std::size_t{16} << 20U;
inline constexpr std::size_t kMostDocumentValues = 500'000;
inline constexpr std::size_t kDeepestNesting = 100;

// Where a value was written, and where each of its members or items was, in their order.
struct Lines {
  std::size_t line = 0;
  std::vector<Lines> parts;
};

struct Flaw {
  std::size_t line = 0;
  std::string what;
};

struct KeyAt {
  std::size_t line = 0;
  std::string key;
};

struct Document {
  json::value value;
  Lines lines;
  std::vector<KeyAt> repeated_keys;   // The last of each counts.
  std::vector<KeyAt> ambiguous_keys;  // Kept as typed, where kubectl turns `on` into "true".
};

struct StreamOptions {
  std::uint64_t most_bytes = kMostDocumentBytes;
  // Hands on each of a List's `items` as a document, and then the List with none left in it.
  bool split_lists = false;
};

using DocumentSink = std::function<void(Document&)>;

// Passes over empty documents. Stops at the first flaw in the syntax or the first limit passed.
tl::expected<void, Flaw> read_documents(std::istream& input, const StreamOptions& options,
                                        const DocumentSink& sink);

}  // namespace nodemark
