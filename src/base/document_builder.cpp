#include "base/document_builder.h"

#include <algorithm>

#include "base/text.h"
#include "base/yaml.h"

namespace nodemark {
namespace {

bool is_ambiguous_key(std::string_view name) {
  const json::value typed = type_plain_scalar(name);
  return !typed.is_string() && (typed.is_null() || json::serialize(typed) != name);
}

std::string too_deep() { return cat("the nesting is deeper than ", kDeepestNesting, " levels"); }

// The API server's own lists name the kind of their items only once.
void inherit_kind(json::value& item, JsonView list) {
  std::string_view kind = list["kind"].text();
  if (!item.is_object() || kind == "List" || !kind.ends_with("List")) return;
  kind.remove_suffix(4);
  item.get_object().emplace("kind", kind);
  item.get_object().emplace("apiVersion", list["apiVersion"].text());
}

}  // namespace

bool DocumentBuilder::stop(std::string cause) {
  if (!flaw_) flaw_ = Flaw{line_, std::move(cause)};
  return false;
}

bool DocumentBuilder::consumed(std::size_t bytes) {
  bytes_ += bytes;
  return bytes_ <= kMostDocumentBytes ||
         stop(cat("one object is larger than ", kMostDocumentBytes >> 20U, " MiB"));
}

bool DocumentBuilder::count_values(std::size_t values) {
  values_ += values;
  return values_ <= kMostDocumentValues ||
         stop(cat("one object has more than ", kMostDocumentValues, " values"));
}

bool DocumentBuilder::count_copy(const Weight& weight) {
  copied_.values += weight.values;
  copied_.bytes += weight.bytes;
  if (copied_.values <= kMostDocumentValues && copied_.bytes <= kMostDocumentBytes) return true;
  return stop(cat("anchors and aliases expand to more than ", kMostDocumentValues, " values or ",
                  kMostDocumentBytes >> 20U, " MiB"));
}

bool DocumentBuilder::wants_key() const {
  return !open_.empty() && open_.back().tree.value.is_object() && open_.back().key_line == 0;
}

// kubectl writes `items` before `kind`, so a document of no kind so far counts as a List.
bool DocumentBuilder::starts_list_items() const {
  if (!split_lists_ || open_.empty() || open_.back().key != "items") return false;
  if (open_.size() > 1 && !open_[open_.size() - 2].holds_documents) return false;
  const JsonView kind = JsonView(open_.back().tree.value)["kind"];
  return !kind || kind.text().ends_with("List");
}

bool DocumentBuilder::open(json::kind kind, std::string_view anchor) {
  if (wants_key()) return stop("a key must be a string, not a list or a map");
  if (open_.size() >= kDeepestNesting) return stop(too_deep());
  const bool holds_documents = kind == json::kind::array && starts_list_items();
  Frame& frame = open_.emplace_back();
  if (kind == json::kind::array) {
    frame.tree.value.emplace_array();
  } else {
    frame.tree.value.emplace_object();
  }
  frame.tree.lines.line = line_;
  frame.anchor = anchor;
  frame.holds_documents = holds_documents;
  return count_values(1);
}

bool DocumentBuilder::close() {
  Frame frame = std::move(open_.back());
  merged_.erase(open_.size());
  open_.pop_back();
  return add(std::move(frame.tree), frame.anchor);
}

bool DocumentBuilder::key(std::string_view name, bool plain) {
  Frame& frame = open_.back();
  frame.key = name;
  frame.key_line = line_;
  frame.merging = plain && name == "<<";
  frame.tree.weight.bytes += name.size();
  if (plain && is_ambiguous_key(name)) next_.ambiguous_keys.push_back({line_, frame.key});
  return true;
}

bool DocumentBuilder::scalar(json::value value, std::string_view anchor) {
  const Weight weight{.bytes = JsonView(value).text().size()};
  return count_values(1) && add({std::move(value), {line_}, weight}, anchor);
}

bool DocumentBuilder::alias(std::string_view anchor) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) {
    return stop("an alias names no anchor before it; put quotes around a value that starts with *");
  }
  const Tree& tree = found->second;
  if (!count_copy(tree.weight) || !count_values(tree.weight.values)) return false;
  if (open_.size() + tree.weight.height > kDeepestNesting) return stop(too_deep());
  if (!wants_key()) return add(Tree(tree), {});
  return tree.value.is_string() ? key(tree.value.get_string()) : stop("a key must be a string");
}

bool DocumentBuilder::add(Tree&& tree, std::string_view anchor) {
  if (!anchor.empty()) {
    if (!count_copy(tree.weight)) return false;
    anchors_.insert_or_assign(std::string(anchor), tree);
  }
  if (at_document()) {
    hand_on(std::move(tree));
    return true;
  }
  Frame& frame = open_.back();
  Weight& weight = frame.tree.weight;
  weight.values += tree.weight.values;
  weight.bytes += tree.weight.bytes;
  weight.height = std::max(weight.height, tree.weight.height + 1);
  if (json::array* items = frame.tree.value.if_array()) {
    items->push_back(std::move(tree.value));
    frame.tree.lines.parts.push_back(std::move(tree.lines));
    return true;
  }
  tree.lines.line = std::exchange(frame.key_line, 0);
  if (frame.merging) return merge(frame, tree.value, tree.lines);
  add_member(frame, std::move(tree));
  return true;
}

void DocumentBuilder::add_member(Frame& frame, Tree&& tree) {
  json::object& members = frame.tree.value.get_object();
  const auto [member, is_new] = members.insert_or_assign(frame.key, std::move(tree.value));
  if (is_new) {
    frame.tree.lines.parts.push_back(std::move(tree.lines));
    return;
  }
  const auto index = static_cast<std::size_t>(member - members.begin());
  std::vector<bool>& merged = merged_[open_.size()];
  merged.resize(members.size());
  if (!merged[index]) next_.repeated_keys.push_back({tree.lines.line, frame.key});
  merged[index] = false;
  frame.tree.lines.parts[index] = std::move(tree.lines);
}

// Of several maps, the first to have a key gives its value.
bool DocumentBuilder::merge(Frame& frame, json::value& from, Lines& lines) {
  auto part = lines.parts.begin();
  if (json::array* maps = from.if_array()) {
    return std::ranges::all_of(*maps, [&](json::value& map) { return merge(frame, map, *part++); });
  }
  if (!from.is_object()) return stop("<< takes a map or a list of maps");
  json::object& members = frame.tree.value.get_object();
  std::vector<bool>& merged = merged_[open_.size()];
  merged.resize(members.size());
  for (auto& member : from.get_object()) {
    Lines& written = *part++;
    const auto [present, is_new] = members.emplace(member.key(), member.value());
    const auto index = static_cast<std::size_t>(present - members.begin());
    if (is_new) {
      frame.tree.lines.parts.push_back(std::move(written));
      merged.push_back(true);
    } else if (!merged[index] && present->value() != member.value()) {
      // YAML has the key win and kubectl has the later merge win, so neither reading is safe.
      next_.repeated_keys.push_back({lines.line, std::string(member.key())});
    }
  }
  return true;
}

void DocumentBuilder::hand_on(Tree&& tree) {
  values_ = bytes_ = 0;
  if (open_.empty()) {
    anchors_.clear();
  } else {
    inherit_kind(tree.value, open_[open_.size() - 2].tree.value);
  }
  Document document = std::exchange(next_, {});
  document.value = std::move(tree.value);
  document.lines = std::move(tree.lines);
  if (!document.value.is_null()) sink_(document);
}

}  // namespace nodemark
