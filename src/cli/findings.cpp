#include "cli/findings.h"

#include "base/text.h"
#include "base/yaml.h"
#include "cli/command.h"
#include "cli/terminal.h"

namespace nodemark::cli {

void print_objects(std::span<const json::value> objects) {
  std::string_view separator;
  for (const json::value& object : objects) {
    print(cat(std::exchange(separator, "---\n"), to_yaml(object)));
  }
}

bool report_findings(const Findings& findings) {
  for (const Finding& warning : findings.warnings) report_warning(to_string(warning));
  for (const Finding& problem : findings.problems) report_error(to_string(problem));
  return findings.problems.empty();
}

}  // namespace nodemark::cli
