// The arguments of `nodemark taint`, one a line.
#include <algorithm>

#include "base/text.h"
#include "formats/taint_spec.h"
#include "fuzz.h"

void nodemark::fuzz(std::string_view input) {
  const std::vector<std::string_view> lines = split(input, '\n');
  const std::vector<std::string> words(lines.begin(), lines.end());
  const Result<TaintArguments> arguments = split_taint_arguments(words, false);
  const Result<TaintEdit> edit = parse_taint_specs(arguments ? arguments->specs : words);
  if (!edit) return;
  const Result<std::vector<Taint>> taints = edit_taints(sample_node().taints, *edit, true);
  if (!taints) return;
  for (const Taint& taint : *taints) {
    const auto same = [&](const Taint& t) {
      return t.key == taint.key && t.effect == taint.effect;
    };
    require(std::ranges::count_if(*taints, same) == 1, "no key and effect come twice");
  }
}
