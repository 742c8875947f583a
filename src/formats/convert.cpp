#include "formats/convert.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "formats/rule_parts.h"
#include "formats/write_rule.h"
#include "model/keys.h"

namespace nodemark {
namespace {

using Action = MarkSpec::Action;
using Key = std::pair<MarkKind, Atom>;

std::set<Key> keys_selected_by(const Rule& rule) {
  std::set<Key> keys;
  for_each_path(rule.nodes,
                [&](const FieldPath& path) { keys.emplace(MarkKind::kLabel, path.key); });
  return keys;
}

bool writes_what_it_selects_by(const Rule& rule) {
  return std::ranges::any_of(rule.marks, [keys = keys_selected_by(rule)](const MarkSpec& mark) {
    return keys.contains({mark.kind, mark.key.start});
  });
}

// A NodeRule cannot move a taint to another effect, but it can set one and remove the others.
void add_retaint(MarkSpec mark, Rule& rule) {
  mark.action = Action::kSet;
  rule.marks.push_back(mark);
  for (const Effect other : kEffects) {
    if (other == mark.effect) continue;
    rule.marks.push_back({Action::kRemove, MarkKind::kTaint, mark.key, {}, other});
  }
}

void drop_repeats(std::vector<MarkSpec>& marks) {
  std::set<std::pair<Key, std::optional<Effect>>> seen;
  std::erase_if(marks, [&](const MarkSpec& mark) {
    return !seen.emplace(Key(mark.kind, mark.key.start), mark.effect).second;
  });
}

void copy_metadata(JsonView from, json::object& to) {
  for (const char* map : {"labels", "annotations"}) {
    json::object entries;
    for (const auto& [key, value] : from["metadata"][map].members()) entries[key] = value.text();
    entries.erase(kLastAppliedAnnotation);
    if (!entries.empty()) to["metadata"].as_object()[map] = std::move(entries);
  }
}

class Converter {
 public:
  Conversion run(std::span<const FileRule> rules) && {
    for (const FileRule& given : rules) {
      if (given.kind == &kNodeRule) names_.insert(given.name);
    }
    for (const FileRule& given : rules) {
      if (given.kind == &kNodeRule) {
        out_.objects.push_back(given.object);
        note_keys(given, given.rule, given.name);
      } else {
        convert(given);
      }
    }
    report_new_order();
    return std::move(out_);
  }

 private:
  struct User {
    const FileRule* given;
    std::string name;  // As a NodeRule.
  };

  void differs(const FileRule& given, std::string field, std::string what) {
    out_.warnings.push_back(given.place);
    out_.warnings.back().problem = {std::move(field), std::move(what)};
  }

  void convert(const FileRule& given) {
    Rule main = given.rule;
    main.marks.clear();
    std::vector<Rule> conditional;
    const Rule unmarked = main;
    for (const MarkSpec& mark : given.rule.marks) {
      if (mark.action != Action::kRetaint) {
        main.marks.push_back(mark);
        continue;
      }
      // The compiler puts a kSet just before it when `merge` adds the key.
      const bool merged = !main.marks.empty() && main.marks.back().kind == MarkKind::kTaint &&
                          main.marks.back().key == mark.key;
      if (!merged) conditional.emplace_back(unmarked).when = When{.taints = {{mark.key.start}}};
      add_retaint(mark, merged ? main : conditional.back());
      differs(given, "spec.overwrite.taints",
              cat("where a node has ", quote(mark.key.start), " with several effects, one was ",
                  "overwritten and now all are replaced",
                  merged ? "" : "; this takes a rule of its own, with `when` and its own limits"));
    }
    drop_repeats(main.marks);
    const std::string name = claim_name(given.name, given.rule.source);
    if (name != given.name) differs(given, "metadata.name", cat("is taken, so it becomes ", name));
    if (!main.marks.empty() || conditional.empty()) emit(given, main, name);
    for (const Rule& rule : conditional) {
      const Atom& key = rule.marks.front().key.start;
      emit(given, rule, claim_name(make_object_name(cat(name, "-", key), cat(name, key)), name));
    }
    if (!conditional.empty() && writes_what_it_selects_by(main)) {
      differs(given, "spec.nodeSelectorTerms",
              "reads a label that this object writes; the rules for `overwrite` taints will see "
              "the new value, and may select other nodes");
    }
    if (given.rule.pick) {
      differs(
          given, "spec.size",
          cat("becomes `pick`, which chooses afresh: first the nodes that have the marks, and then "
              "by name",
              conditional.empty() ? "" : "; each rule for an `overwrite` taint picks its own"));
    }
  }

  std::string claim_name(std::string name, std::string_view identity) {
    while (!names_.insert(name).second) name = make_object_name(name, identity);
    return name;
  }

  void emit(const FileRule& given, const Rule& rule, const std::string& name) {
    json::object object = write_node_rule(name, rule);
    copy_metadata(given.object, object);
    const json::value& written = out_.objects.emplace_back(std::move(object));
    for (const Problem& problem : compile_rule(kNodeRule, written).problems) {
      out_.problems.push_back(given.place);
      out_.problems.back().problem.what = cat("as a NodeRule, ", to_string(problem));
    }
    note_keys(given, rule, name);
  }

  void note_keys(const FileRule& given, const Rule& rule, const std::string& name) {
    std::set<Key> keys = keys_selected_by(rule);
    for (const MarkSpec& mark : rule.marks) {
      keys.insert(*written_.emplace(mark.kind, mark.key.start).first);
    }
    for (const Key& key : keys) users_[key].push_back({&given, name});
  }

  // Among equal priorities a rule's kind, namespace and name decided; now its name alone does.
  void report_new_order() {
    for (const Key& key : written_) {
      std::vector<User>& users = users_[key];
      std::ranges::sort(users, {}, [](const User& user) {
        return std::tie(user.given->rule.priority, user.given->rule.source, user.name);
      });
      const auto first = std::ranges::adjacent_find(users, [](const User& a, const User& b) {
        return a.given->rule.priority == b.given->rule.priority && a.name > b.name;
      });
      if (first == users.end()) continue;
      differs(*first->given, "",
              cat("came before ", first[1].given->rule.source, " and now comes after it, and both ",
                  "use ", to_string(key.first), " ", key.second, "; set a priority if it matters"));
    }
  }

  Conversion out_;
  std::set<std::string> names_;
  std::map<Key, std::vector<User>> users_;
  std::set<Key> written_;
};

}  // namespace

Conversion convert_rules(std::span<const FileRule> rules) { return Converter().run(rules); }

}  // namespace nodemark
