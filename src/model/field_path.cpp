#include "model/field_path.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "model/keys.h"

namespace nodemark {
namespace {

using Field = FieldPath::Field;

constexpr std::array<std::string_view, 9> kPrefixes{
    "metadata.name",      "metadata.labels",  "metadata.annotations",
    "spec.providerID",    "status.nodeInfo.", "status.capacity",
    "status.allocatable", "status.addresses", "row"};
constexpr std::array<std::string_view, 5> kAddressTypes{"InternalIP", "ExternalIP", "Hostname",
                                                        "InternalDNS", "ExternalDNS"};

// The key of "['key']", in either kind of quotes.
std::optional<std::string_view> subscript(std::string_view text) {
  const bool quoted = (text.starts_with("['") && text.ends_with("']")) ||
                      (text.starts_with("[\"") && text.ends_with("\"]"));
  if (!quoted || text.size() < 4) return std::nullopt;
  return text.substr(2, text.size() - 4);
}

}  // namespace

Result<FieldPath> FieldPath::parse(std::string_view text) {
  for (std::size_t i = 0; i < kPrefixes.size(); ++i) {
    if (!text.starts_with(kPrefixes[i])) continue;
    const auto field = static_cast<Field>(i);
    const std::string_view rest = text.substr(kPrefixes[i].size());
    if (field == Field::kName || field == Field::kProviderId) {
      if (rest.empty()) return FieldPath{field};
    } else if (field == Field::kInfo) {
      if (std::ranges::count(NodeInfo::kNames, rest) > 0) return FieldPath{field, rest};
      return fail(
          cat(quote(rest), " is not in status.nodeInfo: use ", join(NodeInfo::kNames, ", ")));
    } else if (const auto key = subscript(rest)) {
      if (field == Field::kAddress && std::ranges::count(kAddressTypes, *key) == 0)
        return fail(cat(quote(*key), " is not a type of address; ", suggest(*key, kAddressTypes)));
      if (field == Field::kRow && !key->empty()) return FieldPath{field, *key};
      const auto kind = field == Field::kAnnotation ? MarkKind::kAnnotation : MarkKind::kLabel;
      if (const Result<> valid = check_key(kind, *key); !valid) return pass_on(valid);
      if (field == Field::kAnnotation &&
          (kLedgerAnnotation == *key || kLedgerExtensionAnnotation == *key)) {
        return fail("a rule cannot read the ledger, which changes with every mark");
      }
      return FieldPath{field, *key};
    }
  }
  return fail(cat(quote(text),
                  " is not a field path: use metadata.name, metadata.labels['KEY'], "
                  "metadata.annotations['KEY'], spec.providerID, status.nodeInfo.FIELD, "
                  "status.capacity['KEY'], status.allocatable['KEY'], status.addresses['TYPE'] or "
                  "row['COLUMN']"));
}

std::optional<Atom> FieldPath::read(const Node& node) const {
  switch (field) {
    case Field::kName:
      return node.name;
    case Field::kLabel:
      return node.labels.get(key);
    case Field::kAnnotation:
      return node.annotations.get(key);
    case Field::kProviderId:
      return node.provider_id.empty() ? std::nullopt : std::optional(node.provider_id);
    case Field::kInfo:
      return node.info.get(key);
    case Field::kCapacity:
      return node.capacity.get(key);
    case Field::kAllocatable:
      return node.allocatable.get(key);
    case Field::kAddress:
      if (const std::optional<Atom> all = node.addresses.get(key)) return split(*all, ' ').front();
      break;
    case Field::kRow:
      break;
  }
  return std::nullopt;
}

std::string to_string(const FieldPath& path) {
  const std::string_view prefix = kPrefixes.at(static_cast<std::size_t>(path.field));
  if (path.key.empty() || path.field == Field::kInfo) return cat(prefix, path.key);
  return cat(prefix, "['", path.key, "']");
}

std::optional<long double> parse_quantity(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  long double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  const std::string_view suffix(end, text.end());
  if (suffix.empty()) return number;
  const auto power = [&](std::string_view letters) { return letters.find(suffix[0]) + 1; };
  if (suffix.size() == 2 && suffix[1] == 'i' && power("KMGTPE") > 0) {
    return number * std::pow(1024.0L, power("KMGTPE"));
  }
  if (suffix.size() == 1 && power("kMGTPE") > 0) return number * std::pow(1000.0L, power("kMGTPE"));
  if (suffix.size() == 1 && power("mun") > 0) return number / std::pow(1000.0L, power("mun"));
  return std::nullopt;
}

}  // namespace nodemark
