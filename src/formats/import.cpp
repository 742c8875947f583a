#include "formats/import.h"

#include <map>
#include <set>

#include "base/text.h"
#include "model/keys.h"

namespace nodemark {
namespace {

constexpr std::size_t kMostProblems = 20;
// kubectl's client-side apply copies the object into an annotation.
constexpr std::size_t kLargestClientSide = 250'000, kLargestStored = 1'400'000;

constexpr std::string_view kFormulaErrors[] = {"#N/A",   "#REF!", "#VALUE!", "#DIV/0!",
                                               "#NAME?", "#NUM!", "#NULL!",  "#ERROR!"};

std::string column_name(std::string_view heading) { return to_lower(slug(heading)); }

class Importer {
 public:
  Importer(const Sheet& sheet, const ImportOptions& options, const json::value& earlier)
      : sheet_(sheet), options_(options), earlier_(earlier) {}

  Import run() && {
    name_columns();
    json::object rule =
        earlier_.is_null() ? new_rule() : without_what_a_server_adds(earlier_.get_object());
    json::object& table = object_at(object_at(rule, "spec"), "table");
    if (options_.by || !table.contains("key"))
      table["key"] = options_.by.value_or("$(metadata.name)");
    table["rows"] = rows();
    out_.rule = std::move(rule);
    if (out_.problems.empty()) check_rule();
    if (out_.problems.size() > kMostProblems) {
      const std::size_t more = out_.problems.size() - kMostProblems;
      out_.problems.resize(kMostProblems);
      refuse(0, cat(more, " more mistakes are not shown"));
    }
    if (out_.problems.empty()) warn_of_size();
    return std::move(out_);
  }

 private:
  void refuse(std::size_t row, const std::string& what) {
    out_.problems.push_back({.file = options_.file,
                             .object = row > 0 ? cat("row ", row) : "",
                             .problem = {.what = what}});
  }

  void warn(const std::string& what) {
    out_.warnings.push_back({.file = options_.file, .problem = {.what = what}});
  }

  const std::string& heading(std::size_t column) const { return sheet_.headings.cells[column]; }

  // A rule that was written by hand keeps its own spelling of a column.
  void name_columns() {
    std::map<std::string, std::string> spelled;
    if (!earlier_.is_null()) {
      for_each_path(compile_rule(kNodeRule, earlier_).rule, [&](const FieldPath& path) {
        if (path.field == FieldPath::Field::kRow)
          spelled.emplace(column_name(path.key), path.key.str());
      });
    }
    std::set<std::string> unskipped;
    for (const std::string& skipped : options_.skipped) unskipped.insert(column_name(skipped));
    const std::set<std::string> skipped = unskipped;
    std::set<std::string> taken;
    for (std::size_t i = 0; i < sheet_.headings.cells.size(); ++i) {
      const std::string name = column_name(heading(i));
      const bool is_empty = std::ranges::all_of(
          sheet_.rows, [&](const Sheet::Row& row) { return row.cells[i].empty(); });
      unskipped.erase(name);
      if (i == sheet_.key_column || skipped.contains(name) || (is_empty && heading(i).empty()))
        continue;
      if (is_empty && spelled.contains(name)) {
        refuse(sheet_.headings.number,
               cat("column ", quote(heading(i)),
                   " is empty; to have its marks go, delete them from the rule"));
      } else if (!earlier_.is_null() && !spelled.contains(name)) {
        warn(cat("column ", quote(heading(i)), " is left out, since the rule has no $(row['", name,
                 "'])"));
      } else if (name.empty() || is_empty) {
        warn(cat("column ", i + 1, heading(i).empty() ? "" : cat(", ", quote(heading(i)), ","),
                 " is left out, since ",
                 is_empty ? "it is empty" : "its heading has no ASCII letter or digit"));
      } else if (!taken.insert(name).second) {
        refuse(sheet_.headings.number,
               cat("two headings give the name ", quote(name), "; rename one"));
      } else {
        columns_[spelled.try_emplace(name, name).first->second] = i;
      }
    }
    for (const std::string& name : unskipped)
      refuse(sheet_.headings.number, cat("has no heading ", quote(name), " to skip"));
    if (columns_.empty() && earlier_.is_null())
      refuse(sheet_.headings.number, "has no column to make a label of, beside the key's");
  }

  json::object new_rule() const {
    const std::string& prefix = options_.prefix;
    const bool needs_slash = !prefix.empty() &&
                             std::isalnum(static_cast<unsigned char>(prefix.back())) != 0 &&
                             prefix.find('/') == std::string::npos;
    json::object spec;
    object_at(spec, "nodes")["all"] = true;
    for (const auto& [name, index] : columns_)
      object_at(object_at(spec, "set"), "labels")[cat(prefix, needs_slash ? "/" : "", name)] =
          cat("$(row['", name, "']", options_.slugs ? " | slug)" : ")");
    return {{"apiVersion", kNodeRule.api_version()},
            {"kind", kNodeRule.kind},
            {"metadata", json::object{{"name", options_.name}}},
            {"spec", std::move(spec)}};
  }

  static json::object without_what_a_server_adds(json::object rule) {
    rule.erase("status");
    json::object& metadata = object_at(rule, "metadata");
    for (const char* name :
         {"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"})
      metadata.erase(name);
    if (json::value* annotations = metadata.if_contains("annotations");
        annotations != nullptr && annotations->is_object())
      annotations->get_object().erase(kLastAppliedAnnotation);
    return rule;
  }

  // Sorted, so that a sheet which is only reordered gives the same rule.
  json::object rows() {
    for (const Sheet::Row& row : sheet_.rows) {
      const Atom key = row_key(row.cells[sheet_.key_column]);
      const auto [first, is_new] = by_key_.emplace(key, &row);
      if (key.empty()) {
        refuse(row.number, cat("has no ", quote(heading(sheet_.key_column)),
                               "; fill it in, or delete the row"));
      } else if (!is_new) {
        refuse(row.number, cat(quote(row.cells[sheet_.key_column]), " is in row ",
                               first->second->number, " too; delete one of them"));
      }
    }
    json::object all;
    all.reserve(by_key_.size());
    for (const auto& [key, row] : by_key_) {
      json::object& cells = all[key.view()].emplace_object();
      for (const auto& [name, index] : columns_) {
        const std::string& cell = row->cells[index];
        if (!cell.empty()) cells[name] = cell;
        if (std::ranges::count(kFormulaErrors, cell) > 0)
          refuse(row->number, cat("column ", quote(heading(index)), ": ", cell,
                                  " is the error of a formula; correct or clear the cell"));
      }
    }
    return all;
  }

  // A slug drops characters, and with them perhaps all that tells one cell from another.
  void check_slugs(const std::string& name) {
    const auto column = columns_.find(name);
    if (column == columns_.end()) return;
    const std::string place = cat("column ", quote(heading(column->second)), ": ");
    std::map<std::string, std::string_view> first;
    std::set<std::string_view> seen;
    for (const Sheet::Row& row : sheet_.rows) {
      const std::string& cell = row.cells[column->second];
      if (cell.empty() || !seen.insert(cell).second) continue;
      const auto [made, is_new] = first.emplace(slug(cell), cell);
      if (made->first.empty()) {
        refuse(row.number, cat(place, "nothing is left of ", quote(cell),
                               " in a label value; write it in ASCII"));
      } else if (!is_new && out_.warnings.size() < kMostProblems) {
        warn(cat("row ", row.number, ": ", place, quote(cell), " and ", quote(made->second),
                 " both give ", quote(made->first)));
      }
    }
  }

  void check_rule() {
    const auto [rule, problems, ignored] = compile_rule(kNodeRule, out_.rule);
    for (const Problem& problem : problems)
      refuse(0, cat("the rule would be invalid: ", to_string(problem)));
    if (!rule.table || !problems.empty()) return;
    for (const MarkSpec& mark : rule.marks) {
      for (const Template::Part& part : mark.value.parts) {
        if (part.reads_row() && !part.filters.empty() &&
            part.filters.front().kind == Filter::Kind::kSlug)
          check_slugs(part.path.key.str());
      }
    }
    for (const Sheet::Row& row : sheet_.rows) {
      const StringMap* cells = rule.table->find(row_key(row.cells[sheet_.key_column]));
      for (const MarkSpec& mark : rule.marks) {
        if (mark.value.is_literal() ||
            !std::ranges::all_of(mark.value.parts, &Template::Part::reads_row))
          continue;
        const Result<> valid = mark.value.expand({}, cells).and_then(
            [&](const MarkValue& value) { return check_value(mark.kind, value.value_or(Atom())); });
        if (valid) continue;
        const auto column = columns_.find(mark.value.parts.front().path.key.str());
        refuse(row.number,
               cat("column ", quote(column != columns_.end() ? heading(column->second) : ""), ": ",
                   valid.error().message, "; correct the cell, or ",
                   earlier_.is_null() ? "add --slug, or --skip the column"
                                      : "add `| slug` to the rule's template"));
      }
    }
  }

  void warn_of_size() {
    const std::size_t size = json::serialize(out_.rule).size();
    if (size > kLargestStored) {
      warn("the rule is larger than most clusters store; split the sheet, or use `nodemark apply`");
    } else if (size > kLargestClientSide) {
      warn("the rule is too large for client-side apply; use `kubectl apply --server-side`");
    }
  }

  const Sheet& sheet_;
  const ImportOptions& options_;
  const json::value& earlier_;
  std::map<std::string, std::size_t> columns_;  // By name.
  std::map<Atom, const Sheet::Row*> by_key_;
  Import out_;
};

}  // namespace

Import import_sheet(const Sheet& sheet, const ImportOptions& options, const json::value& earlier) {
  return Importer(sheet, options, earlier).run();
}

}  // namespace nodemark
