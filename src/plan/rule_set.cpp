#include "plan/rule_set.h"

#include <algorithm>
#include <map>

#include "base/encoding.h"
#include "base/text.h"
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
  for_each_path(rule, add);
  for (const MarkSpec& mark : rule.marks) {
    if (mark.action == MarkSpec::Action::kRetaint) keys.emplace(MarkKind::kTaint, mark.key.start);
  }
  if (rule.when) {
    for (const TaintTest& test : rule.when->taints) keys.emplace(MarkKind::kTaint, test.key);
  }
  return keys;
}

// The first vertices are the rules. Each leads to the keys that it reads, and a key to the rules
// that may write it, so that the edges are no more than the rules' own entries.
class Dependencies {
 public:
  Dependencies(std::span<const Rule> rules, std::set<Key>& read) : graph(rules.size()) {
    for (std::size_t i = 0; i < rules.size(); ++i) add_writes(rules[i], i);
    for (std::size_t i = 0; i < rules.size(); ++i) {
      for (const Key& key : keys_read(rules[i])) {
        const std::size_t vertex = vertex_of(keys_, key);
        graph[i].push_back(vertex);
        if (read.insert(key).second) add_templates(key, vertex);
      }
    }
  }

  // Whether a rule may write the label, which some rule reads.
  bool is_written(const Atom& label) const {
    return !graph[keys_.at({MarkKind::kLabel, label})].empty();
  }

  Graph graph;

 private:
  template <typename Map>
  std::size_t vertex_of(Map& vertices, const typename Map::key_type& name) {
    const auto [place, added] = vertices.try_emplace(name, graph.size());
    if (added) graph.emplace_back();
    return place->second;
  }

  void add_writes(const Rule& rule, std::size_t index) {
    const auto writes = [&](std::size_t vertex) { graph[vertex].push_back(index); };
    for (const MarkSpec& mark : rule.marks) {
      const Template& key = mark.key;
      writes(key.is_literal() ? vertex_of(keys_, {mark.kind, key.start})
                              : vertex_of(templates_[{mark.kind, key.start.view()}],
                                          key.parts.back().then.view()));
    }
    if (rule.cordon || rule.drain)
      writes(vertex_of(keys_, {MarkKind::kTaint, kUnschedulableTaint}));
    if (rule.drain) writes(vertex_of(keys_, {MarkKind::kAnnotation, kDrainedAnnotation}));
  }

  // A template may yield any key that begins and ends as it does.
  void add_templates(const Key& key, std::size_t vertex) {
    const std::string_view text = key.second;
    for (std::size_t start = 0; !templates_.empty() && start <= text.size(); ++start) {
      const auto endings = templates_.find({key.first, text.substr(0, start)});
      for (std::size_t end = start; endings != templates_.end() && end <= text.size(); ++end) {
        const auto found = endings->second.find(text.substr(end));
        if (found != endings->second.end()) graph[vertex].push_back(found->second);
      }
    }
  }

  std::map<Key, std::size_t> keys_;
  std::map<std::pair<MarkKind, std::string_view>, std::map<std::string_view, std::size_t>>
      templates_;
};

// Tarjan's algorithm, which finishes each cycle after everything that it depends on.
std::vector<std::size_t> order_of(const Graph& graph) {
  constexpr std::size_t kUnvisited = 0, kPlaced = SIZE_MAX;
  struct Visit {
    std::size_t vertex, depth, next_edge = 0;
  };
  std::vector<std::size_t> order, open, low(graph.size(), kUnvisited);
  std::vector<Visit> path;
  const auto enter = [&](std::size_t vertex) {
    open.push_back(vertex);
    path.push_back({vertex, low[vertex] = open.size()});
  };
  for (std::size_t root = 0; root < graph.size(); ++root) {
    if (low[root] == kUnvisited) enter(root);
    while (!path.empty()) {
      auto& [vertex, depth, next_edge] = path.back();
      if (next_edge < graph[vertex].size()) {
        const std::size_t target = graph[vertex][next_edge];
        if (low[target] == kUnvisited) {
          enter(target);
        } else {
          low[vertex] = std::min(low[vertex], low[target]);
          ++next_edge;
        }
        continue;
      }
      if (low[vertex] == depth) {
        const std::span<std::size_t> cycle = std::span(open).subspan(depth - 1);
        std::ranges::sort(cycle);
        for (const std::size_t member : cycle) low[order.emplace_back(member)] = kPlaced;
        open.resize(depth - 1);
      }
      path.pop_back();
    }
  }
  return order;
}

// Something that the selector asks of every node that it selects, and that no rule changes.
std::optional<Requirement> fixed_demand(const NodeSelector& selector,
                                        const Dependencies& dependencies) {
  for (const auto& [key, value] : selector.labels) {
    if (!dependencies.is_written(key))
      return Requirement{FieldPath::label(key), Operator::kIn, {value}};
  }
  if (!selector.terms || selector.terms->size() != 1) return std::nullopt;
  for (const Requirement& test : selector.terms->front()) {
    const bool fixed = test.path == FieldPath() || (test.path.field == FieldPath::Field::kLabel &&
                                                    !dependencies.is_written(test.path.key));
    if (fixed && test.op == Operator::kIn) return test;
  }
  return std::nullopt;
}

Atom hash_work(const Rule& rule, const Rollout& rollout) {
  std::string work = cat(rollout.round, "\n", int(rollout.until), int(rollout.reboots),
                         int(rule.drain), int(rule.when.has_value()));
  std::set<std::string> marks;
  for (const MarkSpec& mark : rule.marks)
    marks.insert(cat("\n", to_string(mark.key), "=", to_string(mark.value)));
  for (const std::string& mark : marks) work += mark;
  return short_hash(work, 3);
}

}  // namespace

RuleSet::RuleSet(std::vector<Rule> rules, Releases releases)
    : releases_(std::move(releases)), known_(true) {
  std::ranges::sort(rules, [](const Rule& a, const Rule& b) {
    return std::tie(b.priority, a.source) < std::tie(a.priority, b.source);
  });
  rules_.reserve(rules.size());
  const Dependencies dependencies(rules, read_);
  std::unordered_map<Atom, std::size_t> by_key;  // Of `shortlists_`. The name's key is empty.
  for (const std::size_t next : order_of(dependencies.graph)) {
    if (next >= rules.size()) continue;
    if (const std::optional<Requirement> demand = fixed_demand(rules[next].nodes, dependencies)) {
      const auto [place, is_new] = by_key.try_emplace(demand->path.key, shortlists_.size());
      if (is_new) shortlists_.push_back({demand->path});
      for (const Atom& value : demand->values)
        shortlists_[place->second].by_value[value].push_back(rules_.size());
    } else {
      unlisted_.push_back(rules_.size());
    }
    index_[rules[next].source] = rules_.size();
    Rule& rule = rules_.emplace_back(std::move(rules[next]));
    if (rule.rollout && rule.gives_nodes_back()) rule.work = hash_work(rule, *rule.rollout);
  }
}

std::vector<const Rule*> RuleSet::candidates(const Node& node, const Ledger& ledger) const {
  std::vector<const Rule*> found;
  found.reserve(unlisted_.size());
  for (const std::size_t index : unlisted_) found.push_back(&rules_[index]);
  for (const auto& [path, by_value] : shortlists_) {
    const std::optional<Atom> value = path.read(node);
    const auto list = value ? by_value.find(*value) : by_value.end();
    if (list == by_value.end()) continue;
    for (const std::size_t index : list->second) found.push_back(&rules_[index]);
  }
  for (const auto& [source, state] : ledger.progress) {
    if (const Rule* rule = state.turn ? find(source) : nullptr) found.push_back(rule);
  }
  const auto listed = found.begin() + std::ssize(unlisted_);
  std::sort(listed, found.end());
  std::inplace_merge(found.begin(), listed, found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

bool RuleSet::reads(const MarkKey& key) const {
  const bool cordon = key.kind == MarkKind::kCordon;
  return read_.contains(cordon ? Key(MarkKind::kTaint, kUnschedulableTaint)
                               : Key(key.kind, key.name));
}

const Rule* RuleSet::find(const Atom& source) const {
  const auto found = index_.find(source);
  return found != index_.end() ? &rules_[found->second] : nullptr;
}

bool RuleSet::has_lost(const Atom& source) const {
  return is_stored_source(source) && find(source) == nullptr &&
         (releases_.sees_stored_rules || releases_.cover(source));
}

}  // namespace nodemark
