#include "formats/convert.h"

#include <memory>

#include "cli/commands.h"
#include "cli/findings.h"

namespace nodemark::cli {
namespace {

Task<int> convert(std::shared_ptr<std::vector<std::string>> paths) {
  const RuleFiles files = read_rule_files(*paths);
  if (!report_findings(files)) co_return kExitFailure;
  Conversion conversion = convert_rules(files.rules);
  if (!report_findings(conversion)) co_return kExitFailure;
  std::ranges::copy(files.budget_objects, std::back_inserter(conversion.objects));
  print_objects(conversion.objects);
  co_return kExitOk;
}

}  // namespace

Command convert_command() {
  const auto paths = std::make_shared<std::vector<std::string>>();
  return {
      .name = "convert",
      .summary = "Rewrite NodeLabelers, Labelers and labeltainter's ConfigMap as NodeRules",
      .details =
          R"(The NodeRules go to standard output, and each difference in meaning to standard error.
They have onRelease: Keep, as the older formats do. NodeRules and NodeBudgets come through as
they are. No cluster is needed.

Examples:
  nodemark convert -f labeltainter.yaml > rules.yaml
  kubectl get nodelabelers -A -o yaml | nodemark convert -f -)",
      .options = {{.names = "-f,--filename",
                   .value_name = "FILE",
                   .help = "A file, a folder or - for standard input; may be repeated",
                   .target = paths.get(),
                   .required = true}},
      .run = [paths](const Globals&) { return convert(paths); }};
}

}  // namespace nodemark::cli
