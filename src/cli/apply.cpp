#include "base/text.h"
#include "cli/commands.h"
#include "cli/findings.h"
#include "cli/pass.h"
#include "cli/plan.h"
#include "formats/rule_files.h"

namespace nodemark::cli {
namespace {

struct Arguments {
  std::vector<std::string> files;
  bool recursive = false, dry_run = false;
  std::optional<Duration> timeout;
};

// Gives each rule its source File/NAME, which two rules of different kinds could share.
std::vector<Rule> as_file_rules(RuleFiles& files) {
  std::vector<Rule> rules;
  std::set<std::string> names;
  for (FileRule& read : files.rules) {
    if (!names.insert(read.name).second) {
      Finding& finding = files.problems.emplace_back(read.place);
      finding.problem = {"metadata.name", "another rule has this name; rename one of them"};
    }
    Rule& rule = read.rule;
    rule.source = cat("File/", read.name);
    rule.birth =
        Rule().birth;  // A file from `kubectl get` must not make a gate close on old nodes.
    if (rule.rollout)
      rule.edited = {whole_seconds(wall_now()),
                     UINT64_MAX};  // Nodes that join from now on need no turn.
    rules.push_back(rule);
  }
  return rules;
}

Task<int> run_apply(const Globals& globals, std::shared_ptr<Arguments> arguments) {
  RuleFiles files = read_rule_files(arguments->files, arguments->recursive);
  RuleSet rules(as_file_rules(files));
  if (!report_findings(files)) co_return kExitFailure;
  if (arguments->dry_run) co_return co_await show_plan(files, globals);
  const auto api = kube::Api::connect(globals.config);
  if (!api) co_return report_error(api.error().message);
  const ReconcilerOptions options{.more_budgets = std::move(files.budgets)};
  // Each turn has a timeout of its own.
  const bool rolls =
      std::ranges::any_of(rules.rules(), [](const Rule& rule) { return rule.rollout.has_value(); });
  const Duration timeout = arguments->timeout.value_or(rolls ? Duration(365 * 24h) : 10min);
  Pass pass(**api, options);
  co_return co_await pass.run(std::move(rules), timeout);
}

}  // namespace

Command apply_command() {
  auto arguments = std::make_shared<Arguments>();
  return {.name = "apply",
          .summary = "Mark the nodes once, with no CRD and no controller",
          .details = R"(Examples:
  nodemark apply -f rules.yaml                 Mark the nodes, and wait for any evictions
  nodemark apply -f rules/ --timeout 30m       Every rule in a folder
  nodemark release File/gpu                    Take back what the rule "gpu" did

Budgets and the brake hold as they do for the controller. Applying an edited rule takes back the
marks that it no longer has. Exit status: 0 when all is done, 1 otherwise.)",
          .options = {{.names = "-f,--filename",
                       .value_name = "FILE",
                       .help = "A file or folder of rules, or - for standard input",
                       .target = &arguments->files,
                       .required = true},
                      recursive_option(arguments->recursive),
                      {"--timeout", "DURATION",
                       "How long to wait; default 10m, or until a rollout ends or halts",
                       &arguments->timeout},
                      {"--dry-run", "", "Show the plan, and write nothing", &arguments->dry_run}},
          .stray_word_follows = "-f",
          .run = [arguments](const Globals& globals) { return run_apply(globals, arguments); }};
}

}  // namespace nodemark::cli
