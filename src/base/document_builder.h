// Puts documents together from what the YAML and JSON parsers find. For base/documents.cpp.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/documents.h"

namespace nodemark {

// Each step returns false once `flaw` says why reading must stop.
class DocumentBuilder {
 public:
  DocumentBuilder(bool split_lists, const DocumentSink& sink)
      : split_lists_(split_lists), sink_(sink) {}

  // Where the following steps were written.
  void at_line(std::size_t line) { line_ = line; }
  // Counts input against the size of the document being read.
  bool consumed(std::size_t bytes);

  bool open(json::kind kind, std::string_view anchor = {});
  bool close();
  bool wants_key() const;
  // A `plain` key is one that YAML gave without quotes or tag.
  bool key(std::string_view name, bool plain = false);
  bool scalar(json::value value, std::string_view anchor = {});
  bool alias(std::string_view anchor);

  // Keeps the first cause.
  bool stop(std::string cause);
  const std::optional<Flaw>& flaw() const { return flaw_; }

 private:
  struct Weight {
    std::size_t values = 1, bytes = 0, height = 0;
  };
  struct Tree {
    json::value value;
    Lines lines;
    Weight weight;
  };
  // An object or array that is still open.
  struct Frame {
    Tree tree;
    std::string anchor;
    std::string key;
    std::size_t key_line = 0;  // 0 until the next member's key has come.
    bool merging = false;      // The key is "<<".
    bool holds_documents = false;
  };

  bool at_document() const { return open_.empty() || open_.back().holds_documents; }
  bool starts_list_items() const;
  bool count_values(std::size_t values);
  bool count_copy(const Weight& weight);
  bool add(Tree&& tree, std::string_view anchor);
  void add_member(Frame& frame, Tree&& tree);
  bool merge(Frame& frame, json::value& from, Lines& lines);
  void hand_on(Tree&& tree);

  bool split_lists_;
  const DocumentSink& sink_;
  std::vector<Frame> open_;
  std::map<std::string, Tree, std::less<>> anchors_;
  // For each open frame, the members that came by a merge and so may be given again.
  std::map<std::size_t, std::vector<bool>> merged_;
  Document next_;
  std::size_t line_ = 1, values_ = 0, bytes_ = 0;
  Weight copied_;
  std::optional<Flaw> flaw_;
};

}  // namespace nodemark
