#include "formats/object_files.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>

#include "base/text.h"
#include "formats/field.h"
#include "formats/restore_kind.h"

namespace nodemark {
namespace {

namespace fs = std::filesystem;

// The wrong file altogether, such as a log, has a problem in each of its lines.
constexpr std::size_t kMostProblems = 1000;

Finding about_file(std::string file, std::string what, std::size_t line = 0) {
  return {.file = std::move(file), .line = line, .problem = {.what = std::move(what)}};
}

std::vector<std::string> files_in(const std::string& folder, FileKind kind, Findings& findings) {
  std::vector<std::string> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path& path = entry.path();
    if (path.filename().native().starts_with('.') || path.stem() == "kustomization") continue;
    const std::string extension = to_lower(path.extension().native());
    std::error_code unknown;
    if (kind == FileKind::kRuleTree && entry.is_directory(unknown) && !entry.is_symlink(unknown)) {
      std::ranges::move(files_in(path, kind, findings), std::back_inserter(files));
    } else if (entry.is_directory(unknown)) {
      findings.warnings.push_back(about_file(path, "this subfolder is not read unless named"));
    } else if (extension == ".yaml" || extension == ".yml" || extension == ".json") {
      files.push_back(path);
    }
  }
  if (error) findings.problems.push_back(about_file(folder, "cannot read: " + error.message()));
  std::ranges::sort(files);
  return files;
}

// Whether the document is an object to hand on.
bool check_object(const FileObject& object, Findings& findings) {
  for (const KeyAt& repeated : object.document.repeated_keys) {
    Finding finding = object.locate({.what = cat(quote(repeated.key), " is given twice")});
    if (repeated.key == "apiVersion") finding.problem.what += "; is a --- line missing?";
    finding.line = repeated.line;
    findings.problems.push_back(std::move(finding));
  }
  std::vector<Problem> problems;
  const Field root(object.value(), problems);
  if (!object.document.value.is_object()) {
    root.refuse("this is not a Kubernetes object, which is a map with apiVersion and kind");
  } else if (root["items"] && !root["kind"]) {
    root.refuse("this List has no kind, which kubectl writes last: is the file cut short?");
  } else if (root["kind"].required().text() && object.kind().ends_with("List")) {
    root["items"].items();
    if (object.kind() == "List" && root["items"].value().value() == nullptr) {
      root["items"].required();
    }
  } else if (root["apiVersion"].required().text() && problems.empty()) {
    return true;
  }
  for (Problem& problem : problems) findings.problems.push_back(object.locate(std::move(problem)));
  return false;
}

struct FileReader {
  FileKind kind;
  Findings& findings;
  const ObjectSink& sink;
  bool in_folder = false;
  std::size_t objects = 0;  // That it has handed on.

  void take(const std::string& name, Document& document) {
    if (findings.problems.size() > kMostProblems) return;
    if (kind == FileKind::kDump && document.value.is_array()) {
      for (std::size_t i = 0; i < document.value.get_array().size(); ++i) {
        Document item{std::move(document.value.get_array()[i]),
                      i < document.lines.parts.size() ? document.lines.parts[i] : document.lines};
        if (item.value.is_object() || !in_folder) take(name, item);
      }
      return;
    }
    if (kind == FileKind::kDump) restore_kind(document.value);
    const FileObject object{name, document};
    // A dump's folder also holds what is no object, or one of no interest whose kind is not told.
    const bool is_cut_list = object.value()["items"] && objects > 0 && object.value()["apiVersion"];
    const bool is_bare_list =
        object.value()["items"] && !object.value()["apiVersion"] && objects > 0;
    if (kind == FileKind::kDump && !object.value()["kind"] &&
        (is_bare_list || (in_folder && !is_cut_list)))
      return;
    if (!check_object(object, findings)) return;
    ++objects;
    sink(object);
  }

  void read(const std::string& path) && {
    const bool is_input = path == "-";
    const std::string name = is_input ? "<stdin>" : path;
    std::ifstream file;
    if (!is_input) file.open(path, std::ios::binary);
    if (!file)
      return findings.problems.push_back(
          about_file(name, cat("cannot read: ", std::strerror(errno))));
    const StreamOptions options{kind == FileKind::kDump ? kMostSnapshotBytes : kMostRuleFileBytes,
                                true};
    const auto read = read_documents(is_input ? std::cin : file, options,
                                     [&](Document& document) { take(name, document); });
    if (findings.problems.size() > kMostProblems) {
      findings.problems.resize(kMostProblems);
      findings.problems.push_back(about_file(name, "further mistakes are not shown"));
    } else if (!read && kind == FileKind::kDump && in_folder && objects == 0) {
      findings.warnings.push_back(
          about_file(name, "this file is passed over: " + read.error().what, read.error().line));
    } else if (!read) {
      findings.problems.push_back(about_file(name, read.error().what, read.error().line));
    }
  }
};

}  // namespace

std::string to_string(const Finding& finding) {
  std::string text = finding.file;
  if (finding.line > 0) text += cat(":", finding.line);
  if (!finding.object.empty()) text += cat(": ", finding.object);
  return printable(cat(text, ": ", to_string(finding.problem)));
}

std::string_view FileObject::group() const {
  const std::string_view version = value()["apiVersion"].text();
  const std::size_t slash = version.find('/');
  return slash == std::string_view::npos ? std::string_view() : version.substr(0, slash);
}

Finding FileObject::locate(Problem problem) const {
  const std::string_view name = value()["metadata"]["name"].text();
  const std::string object = cat(truncate(kind(), 63), " ", name.empty() ? "" : quote(name));
  const std::size_t line = line_of(document, problem.field);
  return {file, line, std::string(trim(object)), std::move(problem)};
}

void read_objects(std::span<const std::string> arguments, FileKind kind, Findings& findings,
                  const ObjectSink& sink) {
  std::set<fs::path> seen;
  for (const std::string& argument : arguments) {
    std::error_code unknown;
    const bool is_folder = argument != "-" && fs::is_directory(argument, unknown);
    for (const std::string& path :
         is_folder ? files_in(argument, kind, findings) : std::vector{argument}) {
      if (!seen.insert(fs::path(path).lexically_normal()).second) continue;
      FileReader{kind, findings, sink, is_folder}.read(path);
    }
  }
}

}  // namespace nodemark
