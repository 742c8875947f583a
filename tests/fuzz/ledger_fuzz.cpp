// The annotations in which nodemark keeps state. A kubelet can write any at registration.
#include "base/text.h"
#include "fuzz.h"
#include "model/keys.h"
#include "model/ledger.h"
#include "model/notice.h"
#include "plan/planner.h"

namespace nodemark {
namespace {

// A second line is the extension.
void try_ledger(std::string_view input) {
  const std::vector<std::string_view> lines = split(input, '\n');
  Node node = sample_node();
  if (!lines[0].empty()) node.annotations.set(kLedgerAnnotation, Atom(lines[0]));
  if (lines.size() > 1 && !lines[1].empty())
    node.annotations.set(kLedgerExtensionAnnotation, Atom(lines[1]));
  const Result<Ledger> ledger = read_ledger(node);
  if (!ledger) return;
  require(ledger->empty() || decode_ledger(encode_ledger(*ledger)) == *ledger,
          "a ledger reads back as written");
  const RuleSet release_all({}, {.sources = ledger_sources(std::span(&node, 1))});
  const NodePlan plan = plan_node(release_all, node, {kNow, PlanContext::Mode::kEndState});
  require(read_ledger(plan.after).has_value(), "a release leaves a readable ledger");
}

void try_notices(std::string_view input) {
  Node node = sample_node();
  node.annotations.set(kNoticesAnnotation, Atom(input));
  const Result<std::vector<Notice>> notices = read_notices(node);
  if (!notices) return;
  (void)active_notice_kinds(node, kNow);
  (void)next_notice_change(node, kNow);
  node.annotations.set(kNoticesAnnotation, encode_notices(*notices));
  require(read_notices(node).has_value(), "notices that were read can be written back");
}

}  // namespace

void fuzz(std::string_view input) {
  try_ledger(input);
  try_notices(input);
}

}  // namespace nodemark
