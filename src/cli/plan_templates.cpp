#include "base/text.h"
#include "cli/plan_output.h"

namespace nodemark::cli {
namespace {

using Field = FieldPath::Field;

class Checker {
 public:
  Checker(const Preview& preview, const Cluster& cluster)
      : preview_(preview), nodes_(cluster.nodes) {}

  std::optional<std::string> check(Template pattern) {
    // A default would hide a mistake before it.
    for (Template::Part& part : pattern.parts) {
      std::erase_if(part.filters,
                    [](const Filter& filter) { return filter.kind == Filter::Kind::kDefault; });
    }
    bool foreseeable = true;
    for (const Template::Part& part : pattern.parts) {
      if (part.path.field == Field::kRow || is_written(part.path)) {
        foreseeable = false;
      } else if (!is_present(part.path) && !nodes_.empty()) {
        return cat("no node has ", to_string(part.path), suggestion(part.path));
      }
    }
    const auto has_filters = [](const Template::Part& part) { return !part.filters.empty(); };
    const auto gives_value = [&](const Node& node) {
      return pattern.expand(node).value_or(Atom()).has_value();
    };
    if (!foreseeable || std::ranges::none_of(pattern.parts, has_filters) ||
        std::ranges::any_of(nodes_, gives_value) || nodes_.empty())
      return std::nullopt;
    return cat(to_string(pattern), " gives a value on no node");
  }

 private:
  bool is_present(const FieldPath& path) {
    const auto [known, is_new] = present_.try_emplace(to_string(path));
    if (is_new)
      known->second = std::ranges::any_of(
          nodes_, [&](const Node& node) { return path.read(node).has_value(); });
    return known->second;
  }

  bool is_written(const FieldPath& path) {
    if (path.field != Field::kLabel && path.field != Field::kAnnotation) return false;
    if (!written_) {
      std::set<MarkKey> keys;
      for (const NodePreview& node : preview_.nodes) {
        for (const Change& change : node.changes) {
          if (change.to) keys.insert(change.key);
        }
      }
      written_ = std::move(keys);
    }
    return written_->contains(path.field == Field::kLabel ? MarkKey::label(path.key)
                                                          : MarkKey::annotation(path.key));
  }

  std::string suggestion(const FieldPath& path) const {
    constexpr std::size_t kNodesAsked = 100;
    std::set<std::string_view> keys;
    for (const Node& node : nodes_.first(std::min(kNodesAsked, nodes_.size()))) {
      const StringMap& map = path.field == Field::kLabel ? node.labels
                             : path.is_quantity()        ? node.capacity
                                                         : node.annotations;
      for (const auto& [key, value] : map) keys.insert(key);
    }
    const std::vector<std::string_view> choices(keys.begin(), keys.end());
    const auto near = nearest(path.key, choices);
    return near ? cat("; did you mean ", *near, "?") : "";
  }

  const Preview& preview_;
  std::span<const Node> nodes_;
  std::map<std::string, bool> present_;
  std::optional<std::set<MarkKey>> written_;
};

std::vector<std::string> unread_columns(const Rule& rule) {
  if (!rule.table) return {};
  std::set<std::string_view> columns = rule.table->columns();
  for_each_path(rule, [&](const FieldPath& path) {
    if (path.field == Field::kRow) columns.erase(path.key);
  });
  return {columns.begin(), columns.end()};
}

}  // namespace

std::vector<std::string> describe_idle_templates(std::span<const Rule* const> rules,
                                                 const Preview& preview, const Cluster& cluster) {
  Checker checker(preview, cluster);
  std::vector<std::string> lines;
  for (const Rule* rule : rules) {
    std::set<std::string> said;
    const auto check = [&](const Template& pattern) {
      const std::optional<std::string> line =
          pattern.is_literal() ? std::nullopt : checker.check(pattern);
      if (line && said.insert(*line).second) lines.push_back(cat(rule->source, ": ", *line));
    };
    for_each_template(*rule, check);
    if (const std::vector<std::string> unread = unread_columns(*rule); !unread.empty())
      lines.push_back(cat(rule->source, ": no template reads the column ", some_of(unread)));
    if (rule->rollout && !rule->rollout->group_by.empty())
      check({.parts = {{FieldPath::label(rule->rollout->group_by)}}});
  }
  return lines;
}

}  // namespace nodemark::cli
