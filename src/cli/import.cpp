#include "formats/import.h"

#include "base/system.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/findings.h"
#include "formats/rule_files.h"

namespace nodemark::cli {
namespace {

struct Arguments {
  ImportOptions options;
  std::string key;
  std::optional<std::string> prefix, rule;
};

Result<> check_usage(const Arguments& arguments) {
  const ImportOptions& options = arguments.options;
  if (trim(arguments.key).empty()) return fail("--key is empty");
  if (!arguments.rule && (options.name.empty() || !arguments.prefix))
    return fail("give --name and --prefix for a new rule, or -f for one that you have");
  if (arguments.rule && (arguments.prefix || options.slugs))
    return fail("--prefix and --slug are for a new rule; with -f, edit the rule's labels");
  if (arguments.rule == "-" && options.file == "-")
    return fail("only one of the two can be read from standard input");
  return {};
}

// Its rows are about to be replaced, so it need not be valid as it is.
std::optional<json::value> read_earlier_rule(const std::string& file, std::string_view name) {
  Findings findings;
  std::vector<json::value> rules;
  read_objects(std::span(&file, 1), FileKind::kRules, findings, [&](const FileObject& object) {
    if (rule_kind_of(object) == &kNodeRule &&
        (name.empty() || object.value()["metadata"]["name"].text() == name))
      rules.push_back(object.document.value);
  });
  if (rules.size() != 1 && findings.problems.empty()) {
    findings.problems.push_back(
        {.file = file,
         .problem = {
             .what =
                 rules.empty()
                     ? cat("holds no NodeRule",
                           name.empty()
                               ? "; if you wrote the output to it, the shell has emptied it first"
                               : cat(" named ", quote(name)))
                     : "holds several NodeRules; choose one with --name"}});
  }
  return report_findings(findings) ? std::optional(std::move(rules.front())) : std::nullopt;
}

Task<int> run_import(std::shared_ptr<Arguments> arguments) {
  if (const Result<> usage = check_usage(*arguments); !usage)
    co_return report_error(usage.error().message, kExitUsage);
  ImportOptions& options = arguments->options;
  options.prefix = arguments->prefix.value_or("");
  const std::optional<json::value> earlier =
      arguments->rule ? read_earlier_rule(*arguments->rule, options.name) : json::value();
  if (!earlier) co_return kExitFailure;
  const Result<std::string> text = read_file(options.file == "-" ? "/dev/stdin" : options.file);
  if (!text) co_return report_error(text.error().message);
  const auto sheet = read_sheet(*text, arguments->key);
  if (!sheet) {
    const auto& [row, what] = sheet.error();
    co_return report_error(to_string(Finding{.file = options.file,
                                             .object = row > 0 ? cat("row ", row) : "",
                                             .problem = {.what = what}}));
  }
  const Import imported = import_sheet(*sheet, options, *earlier);
  if (!report_findings(imported)) co_return kExitFailure;
  print_objects(std::span(&imported.rule, 1));
  co_return kExitOk;
}

}  // namespace

Command import_command() {
  const auto arguments = std::make_shared<Arguments>();
  ImportOptions& options = arguments->options;
  return {.name = "import",
          .summary = "Write a spreadsheet as a NodeRule that labels each node from its row",
          .details = R"text(Examples:
  nodemark import racks.csv --key Host --name racks --prefix example.com/ > racks.yaml
  nodemark import racks.csv --key Host -f racks.yaml > new.yaml    The same rule, with new rows
  nodemark import ips.csv --key IP --by "\$(status.addresses['InternalIP'])" --name ips --prefix dc/

No cluster is needed. `nodemark plan -f racks.yaml` names the rows that match no node.)text",
          .options = {{.names = "FILE",
                       .help = "A CSV file in UTF-8, or - for standard input",
                       .target = &options.file,
                       .required = true},
                      {.names = "--key",
                       .value_name = "COLUMN",
                       .help = "The heading of the column that names the nodes",
                       .target = &arguments->key,
                       .required = true},
                      {"--by", "TEMPLATE",
                       "What of a node that column holds; default: $(metadata.name)", &options.by},
                      {"--name", "NAME", "Of the new rule", &options.name},
                      {"--prefix", "PREFIX", "Of its labels' keys, such as example.com/",
                       &arguments->prefix},
                      {"--slug", "", "Make valid label values of cells such as \"Data Science\"",
                       &options.slugs},
                      {"--skip", "COLUMN", "Leave a column out; may be repeated", &options.skipped},
                      {"-f,--filename", "FILE",
                       "In place of a new rule: print this one, with new rows", &arguments->rule}},
          .run = [arguments](const Globals&) { return run_import(arguments); }};
}

}  // namespace nodemark::cli
