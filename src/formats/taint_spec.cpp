#include "formats/taint_spec.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/keys.h"

namespace nodemark {
namespace {

constexpr std::string_view kForms =
    "write KEY=VALUE:EFFECT or KEY:EFFECT to add a taint, KEY:EFFECT- or KEY- to remove one";

bool looks_like_spec(std::string_view word) {
  return word.find_first_of("=:") != std::string_view::npos || word.ends_with('-');
}

bool means_nodes(std::string_view word) {
  const std::string lower = to_lower(word);
  return lower == "node" || lower == "nodes" || lower == "no";
}

// Read as a node's name, such a word would let the names after it be tainted as nodes.
bool means_another_kind(std::string_view word) {
  constexpr std::string_view kKinds =
      "all pod po deployment deploy daemonset ds statefulset sts replicaset rs job cronjob cj "
      "service svc namespace ns noderule nodepool nodeclaim machine";
  const std::string lower = to_lower(word);
  return std::ranges::any_of(words(kKinds), [&](std::string_view kind) {
    return lower == kind || lower == cat(kind, "s");
  });
}

Result<> add_spec(TaintEdit& edit, std::string_view spec) {
  const bool removes = spec.ends_with('-');
  const std::vector<std::string_view> parts = split(spec.substr(0, spec.size() - removes), ':');
  const std::vector<std::string_view> pair = split(parts[0], '=');
  const bool has_effect = parts.size() == 2;
  if (parts.size() > 2 || pair.size() > 2 || (!has_effect && (!removes || pair.size() > 1))) {
    return fail(std::string(kForms));
  }
  const std::string_view key = pair[0], value = pair.size() == 2 ? pair[1] : "";
  if (Result<> valid = check_key(MarkKind::kTaint, key); !valid) return valid;
  if (Result<> valid = check_value(MarkKind::kTaint, value); !valid) return valid;
  if (!has_effect) {
    edit.removals.push_back({key});
    return {};
  }
  const Result<Effect> effect = parse_effect(parts[1]);
  if (!effect) return pass_on(effect);
  if (removes) {
    edit.removals.push_back({key, *effect});
  } else {
    edit.additions.push_back({key, value, *effect});
  }
  return {};
}

}  // namespace

bool TaintEdit::Removal::covers(const Taint& taint) const {
  return taint.key == key && effect.value_or(taint.effect) == taint.effect;
}

Result<TaintArguments> split_taint_arguments(std::span<const std::string> arguments,
                                             bool selected) {
  const auto first_spec = std::ranges::find_if(arguments, looks_like_spec);
  if (first_spec == arguments.end()) return fail(cat("no taint is given: ", kForms));
  if (const auto late = std::find_if_not(first_spec, arguments.end(), looks_like_spec);
      late != arguments.end()) {
    return fail(cat(quote(*late), " is no taint, and nodes must come first: ", kForms));
  }
  std::span<const std::string> names(arguments.begin(), first_spec);
  // On its own, the word can only be the name of a node.
  if (names.size() > (selected ? 0 : 1)) {
    if (means_another_kind(names[0])) {
      return fail(cat("only nodes have taints, not ", quote(names[0]),
                      "; for a node of that name, write `nodes` before it"));
    }
    if (means_nodes(names[0])) names = names.subspan(1);
  }
  if (names.empty() != selected) return fail("give either names of nodes, or -l, or --all");

  TaintArguments result{.specs = {first_spec, arguments.end()}};
  std::set<std::string_view> seen;
  for (std::string_view name : names) {
    const std::size_t slash = name.find('/');
    if (slash != std::string_view::npos && means_nodes(name.substr(0, slash))) {
      name.remove_prefix(slash + 1);
    }
    if (!is_dns_subdomain(name)) return fail(cat(quote(name), " is not the name of a node"));
    if (seen.insert(name).second) result.nodes.emplace_back(name);
  }
  return result;
}

Result<TaintEdit> parse_taint_specs(std::span<const std::string> specs) {
  TaintEdit edit;
  for (const std::string& spec : specs) {
    if (const Result<> added = add_spec(edit, spec); !added) {
      return fail(cat("taint ", quote(spec), ": ", added.error().message));
    }
  }
  std::set<MarkKey> seen;
  for (const Taint& taint : edit.additions) {
    const MarkKey key = MarkKey::taint(taint.key, taint.effect);
    if (!seen.insert(key).second) return fail(cat(describe(key), " is given twice"));
    if (std::ranges::any_of(edit.removals, [&](const auto& gone) { return gone.covers(taint); })) {
      return fail(cat(describe(key), " is both added and removed"));
    }
  }
  return edit;
}

Result<std::vector<Taint>> edit_taints(std::vector<Taint> taints, const TaintEdit& edit,
                                       bool overwrite) {
  for (const Taint& added : edit.additions) {
    const auto old = std::ranges::find_if(taints, [&](const Taint& taint) {
      return taint.key == added.key && taint.effect == added.effect;
    });
    if (old == taints.end()) continue;
    if (!overwrite) {
      return fail(cat("already has the taint ", to_string(*old), "; --overwrite replaces it"));
    }
    taints.erase(old);
  }
  for (const TaintEdit::Removal& removal : edit.removals) {
    if (std::erase_if(taints, [&](const Taint& taint) { return removal.covers(taint); }) > 0) {
      continue;
    }
    return fail(cat("has no taint ", removal.key,
                    removal.effect ? cat(":", to_string(*removal.effect)) : "", " to remove"));
  }
  taints.insert(taints.begin(), edit.additions.begin(), edit.additions.end());
  return taints;
}

}  // namespace nodemark
