#include "plan/rule_set.h"

#include <algorithm>
#include <map>

#include "model/keys.h"
#include "plan/select.h"

namespace nodemark {
namespace {

using Key = std::pair<MarkKind, Atom>;  // A taint's effect makes no difference to the order.
using Graph = std::vector<std::vector<std::size_t>>;

std::set<Key> keys_read(const Rule& rule) {
  std::set<Key> keys;
  const auto add = [&](const FieldPath& path) {
    if (path.field == FieldPath::Field::kLabel) keys.emplace(MarkKind::kLabel, path.key);
    if (path.field == FieldPath::Field::kAnnotation) keys.emplace(MarkKind::kAnnotation, path.key);
  };
  for_each_path(rule.nodes, add);
  for (const MarkSpec& mark : rule.marks) {
    for (const Template::Part& part : mark.key.parts) add(part.path);
    for (const Template::Part& part : mark.value.parts) add(part.path);
    if (mark.action == MarkSpec::Action::kRetaint) keys.emplace(MarkKind::kTaint, mark.key.start);
  }
  if (rule.when) {
    for (const TaintTest& test : rule.when->taints) keys.emplace(MarkKind::kTaint, test.key);
  }
  return keys;
}

// For each rule, the rules that may write what it reads.
Graph dependencies(std::span<const Rule> rules) {
  std::map<Key, std::vector<std::size_t>> writers;
  std::vector<std::pair<const MarkSpec*, std::size_t>> templated;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const Rule& rule = rules[i];
    for (const MarkSpec& mark : rule.marks) {
      if (mark.key.is_literal()) {
        writers[{mark.kind, mark.key.start}].push_back(i);
      } else {
        templated.emplace_back(&mark, i);
      }
    }
    if (rule.cordon || rule.drain) writers[{MarkKind::kTaint, kUnschedulableTaint}].push_back(i);
    if (rule.drain) writers[{MarkKind::kAnnotation, kDrainedAnnotation}].push_back(i);
  }
  Graph graph(rules.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    for (const Key& key : keys_read(rules[i])) {
      const std::vector<std::size_t>& literal = writers[key];
      graph[i].insert(graph[i].end(), literal.begin(), literal.end());
      for (const auto& [mark, writer] : templated) {
        if (mark->kind == key.first && mark->key.could_yield(key.second))
          graph[i].push_back(writer);
      }
    }
  }
  return graph;
}

// Tarjan's algorithm, which finishes each cycle after everything that it depends on.
class Ordering {
 public:
  explicit Ordering(Graph graph) : graph_(std::move(graph)), low_(graph_.size(), kUnvisited) {
    for (std::size_t i = 0; i < graph_.size(); ++i) visit(i);
  }

  std::vector<std::size_t> order;

 private:
  static constexpr std::size_t kUnvisited = 0;
  static constexpr std::size_t kPlaced = SIZE_MAX;

  void visit(std::size_t rule) {
    if (low_[rule] != kUnvisited) return;
    open_.push_back(rule);
    const std::size_t depth = low_[rule] = open_.size();
    for (const std::size_t writer : graph_[rule]) {
      visit(writer);
      low_[rule] = std::min(low_[rule], low_[writer]);
    }
    if (low_[rule] < depth) return;
    const std::span<std::size_t> cycle = std::span(open_).subspan(depth - 1);
    std::ranges::sort(cycle);
    for (const std::size_t member : cycle) {
      low_[member] = kPlaced;
      order.push_back(member);
    }
    open_.resize(depth - 1);
  }

  Graph graph_;
  std::vector<std::size_t> low_, open_;
};

}  // namespace

RuleSet::RuleSet(std::vector<Rule> rules, Releases releases) : releases_(std::move(releases)) {
  std::ranges::sort(rules, [](const Rule& a, const Rule& b) {
    return std::tie(b.priority, a.source) < std::tie(a.priority, b.source);
  });
  const Ordering ordering(dependencies(rules));
  for (const std::size_t next : ordering.order) {
    index_[rules[next].source] = rules_.size();
    rules_.push_back(std::move(rules[next]));
  }
}

const Rule* RuleSet::find(const Atom& source) const {
  const auto found = index_.find(source);
  return found != index_.end() ? &rules_[found->second] : nullptr;
}

bool is_stored_source(const Atom& source) {
  const std::string_view kind = source.view().substr(0, source.view().find('/'));
  return kind == "NodeRule" || kind == "NodeLabeler" || kind == "Labeler";
}

}  // namespace nodemark
