#include "formats/rule_files.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/field.h"
#include "formats/labeltainter.h"

namespace nodemark {
namespace {

bool is_of(const RuleKind& kind, const FileObject& object) {
  return object.kind() == kind.kind && object.value()["apiVersion"].text() == kind.api_version();
}

// Why an object that is no rule looks as if it was meant to be one.
std::optional<Problem> misspelling_in(const FileObject& object) {
  const std::string_view version = object.value()["apiVersion"].text();
  const bool like_a_budget = nearest(object.kind(), std::span(&kNodeBudget.kind, 1)).has_value();
  for (const RuleKind* kind :
       {like_a_budget ? &kNodeBudget : &kNodeRule, &kNodeLabeler, &kLabeler}) {
    const std::string wanted = kind->api_version();
    const bool in_group = object.group() == kind->group;
    if (in_group && object.kind() != kind->kind) {
      return Problem{"kind", cat(quote(object.kind()), " is not a kind of ", kind->group,
                                 "; did you mean ", kind->kind, "?")};
    }
    const bool near = object.group().find('.') == std::string_view::npos ||
                      nearest(object.group(), std::span(&kind->group, 1));
    if (near && to_lower(object.kind()) == to_lower(kind->kind)) {
      return Problem{"apiVersion",
                     cat(quote(version), " is not known; did you mean ", wanted, "?")};
    }
  }
  return std::nullopt;
}

// What the API server would refuse, and compile_rule does not read.
void check_metadata(const Field& metadata) {
  if (!metadata.is_map_of({"name", "generateName", "namespace", "labels", "annotations", "uid",
                           "resourceVersion", "generation", "creationTimestamp", "selfLink",
                           "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences",
                           "finalizers", "managedFields", "clusterName"})) {
    return;
  }
  for (const char* map : {"labels", "annotations"}) {
    for (const auto& [key, value] : metadata[map].members()) value.text();
  }
}

class Collector {
 public:
  explicit Collector(RuleFiles& files) : files_(files) {}

  void read(const FileObject& object) {
    if (files_.rules.size() > kMostRules) return;
    if (is_node_budget(object)) {
      read_budget(object);
    } else if (const RuleKind* kind = rule_kind_of(object)) {
      CompiledRule compiled = compile_rule(*kind, object.value());
      if (kind == &kNodeRule)
        std::ranges::move(find_widening_blanks(object.value()),
                          std::back_inserter(compiled.problems));
      check_metadata(Field(object.value(), compiled.problems)["metadata"]);
      report(object, compiled.problems, compiled.ignored);
      if (compiled.problems.empty()) add(object, std::move(compiled.rule), kind);
    } else if (is_labeltainter_config(object.value())) {
      Labeltainter settings = read_labeltainter_config(object.value());
      for (LabeltainterItem& item : settings.items) add(object, std::move(item.rule), nullptr);
      report(object, settings.problems, settings.ignored);
    } else if (const std::optional<Problem> problem = misspelling_in(object)) {
      files_.problems.push_back(object.locate(*problem));
    }
  }

  // Keeps the first rule of each source.
  void refuse_repeats() {
    std::map<Atom, std::string> places;
    std::erase_if(files_.rules, [&](const FileRule& found) {
      Finding place = found.place;
      const auto [first, is_new] =
          places.emplace(found.rule.source, cat(place.file, ":", place.line));
      if (is_new) return false;
      place.problem.what = cat(found.rule.source, " is already defined at ", first->second);
      files_.problems.push_back(std::move(place));
      return true;
    });
  }

 private:
  void read_budget(const FileObject& object) {
    auto [budget, problems] = compile_budget(object.value());
    std::ranges::move(find_widening_blanks(object.value()), std::back_inserter(problems));
    check_metadata(Field(object.value(), problems)["metadata"]);
    if (std::ranges::count(files_.budgets, budget.name, &NodeBudget::name) > 0)
      problems.push_back({.what = "is defined twice"});
    report(object, problems, {});
    if (!problems.empty()) return;
    files_.budgets.push_back(std::move(budget));
    files_.budget_objects.push_back(object.document.value);
  }

  void add(const FileObject& object, Rule rule, const RuleKind* kind) {
    if (files_.rules.size() == kMostRules) {
      files_.problems.push_back(
          object.locate({.what = cat("is past the limit of ", kMostRules, " rules")}));
    }
    std::string name(split(rule.source, '/').back());
    files_.rules.push_back({std::move(rule), std::move(name), object.locate({}), kind,
                            kind != nullptr ? object.document.value : json::value()});
  }

  void report(const FileObject& object, const std::vector<Problem>& problems,
              const std::vector<Problem>& ignored) {
    const auto before = std::ssize(files_.problems);
    for (const Problem& problem : problems) files_.problems.push_back(object.locate(problem));
    for (const KeyAt& ambiguous : object.document.ambiguous_keys) {
      files_.problems.push_back(object.locate(
          {.what = cat("put the key ", quote(ambiguous.key), " in quotes, or kubectl alters it")}));
      files_.problems.back().line = ambiguous.line;
    }
    std::stable_sort(files_.problems.begin() + before, files_.problems.end(),
                     [](const Finding& a, const Finding& b) { return a.line < b.line; });
    for (const Problem& problem : ignored) files_.warnings.push_back(object.locate(problem));
  }

  RuleFiles& files_;
};

}  // namespace

const RuleKind* rule_kind_of(const FileObject& object) {
  for (const RuleKind* kind : kRuleKinds) {
    if (is_of(*kind, object)) return kind;
  }
  return nullptr;
}

bool is_node_budget(const FileObject& object) { return is_of(kNodeBudget, object); }

RuleFiles read_rule_files(std::span<const std::string> arguments, bool recursive) {
  RuleFiles files;
  Collector collector(files);
  read_objects(arguments, recursive ? FileKind::kRuleTree : FileKind::kRules, files,
               [&](const FileObject& object) { collector.read(object); });
  collector.refuse_repeats();
  if (!arguments.empty() && files.rules.empty() && files.budgets.empty() &&
      files.problems.empty()) {
    files.problems.push_back(
        {.file = join(arguments, ", "),
         .problem = {.what = "holds no NodeRule, NodeLabeler, Labeler or labeltainter setting"}});
  }
  return files;
}

}  // namespace nodemark
