#include "kube/patch.h"

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/locale/utf.hpp>

#include "base/json.h"
#include "base/text.h"
#include "model/keys.h"

namespace nodemark::kube {
namespace {

// The server takes 10,000 operations. Past this many changed keys, two operations each, a map is
// tested and written whole.
constexpr std::size_t kMostKeysOneByOne = 2000;

// The server's `test` compares strings as encoded bytes, so each must be spelled as Go spells it.
// Boost.JSON differs only in these characters, and none of them can occur outside a string.
std::string spell_as_go(std::string text) {
  namespace utf = boost::locale::utf;
  const auto is_plain = [](unsigned char c) {
    return c < 0x80 && c != '<' && c != '>' && c != '&';
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  const char* const end = text.data() + text.size();
  std::string out;
  out.reserve(text.size());
  for (const char* next = text.data(); next != end;) {
    const char* const start = next;
    const utf::code_point character = utf::utf_traits<char>::decode(next, end);
    if (character == utf::illegal || character == utf::incomplete) {
      out += "\\ufffd";
      next = start + 1;
    } else if (character == '<' || character == '>') {
      out += character == '<' ? "\\u003c" : "\\u003e";
    } else if (character == '&') {
      out += "\\u0026";
    } else if (character == 0x2028 || character == 0x2029) {
      out += character == 0x2028 ? "\\u2028" : "\\u2029";
    } else {
      out.append(start, next);
    }
  }
  return out;
}

std::string member_path(std::string_view map_path, std::string_view key) {
  std::string path = cat(map_path, "/");
  for (const char c : key) {
    if (c == '/' || c == '~') {
      path += c == '/' ? "~1" : "~0";
    } else {
      path += c;
    }
  }
  return path;
}

// Each of these is null where the server's JSON has no member.
json::value to_json(const std::optional<Atom>& text) {
  return text ? json::value(text->view()) : json::value();
}

json::value to_json(const StringMap& map) {
  if (map.empty()) return nullptr;
  json::object object;
  for (const auto& [key, value] : map) object[key.view()] = value.view();
  return object;
}

json::value to_json(const std::vector<Taint>& taints) {
  if (taints.empty()) return nullptr;
  json::array list(json::make_shared_resource<json::monotonic_resource>());
  for (const Taint& taint : taints) {
    json::object& item = list.emplace_back(json::object()).get_object();
    item["key"] = taint.key.view();
    if (!taint.value.empty()) item["value"] = taint.value.view();
    item["effect"] = to_string(taint.effect);
    if (taint.added == kZeroTime) {
      item["timeAdded"] = nullptr;
    } else if (taint.added) {
      item["timeAdded"] = format_time(*taint.added);
    }
  }
  return list;
}

json::value cordon_to_json(const Node& node) {
  return node.unschedulable ? json::value(true) : json::value();
}

std::vector<Atom> changed_keys(const StringMap& before, const StringMap& after) {
  std::vector<Atom> keys;
  for (const auto& [key, value] : before) {
    if (after.get(key) != value) keys.push_back(key);
  }
  for (const auto& [key, value] : after) {
    if (!before.contains(key)) keys.push_back(key);
  }
  return keys;
}

class Patch {
 public:
  Patch() {
    constexpr std::size_t kUsualSize = 1000;
    tests_.reserve(kUsualSize);
    writes_.reserve(kUsualSize);
  }

  void test(std::string_view path, const json::value& value) {
    append(tests_, "test", path, value);
  }

  // Adds nothing if the two are equal.
  void change(std::string_view path, const json::value& from, const json::value& to) {
    if (from == to) return;
    test(path, from);
    append(writes_, to.is_null() ? "remove" : "add", path, to);
  }

  // The keys in `watched` are tested even if they stay as they are.
  void change_map(std::string_view path, const StringMap& before, const StringMap& after,
                  std::initializer_list<Atom> watched) {
    const std::vector<Atom> keys = changed_keys(before, after);
    // An empty map is absent, and no path can lead through it.
    if (before.empty() || keys.size() > kMostKeysOneByOne) {
      if (keys.empty() && watched.size() > 0) test(path, nullptr);
      return change(path, to_json(before), to_json(after));
    }
    for (const Atom& key : watched) {
      if (before.get(key) == after.get(key)) test(member_path(path, key), to_json(before.get(key)));
    }
    for (const Atom& key : keys) {
      change(member_path(path, key), to_json(before.get(key)), to_json(after.get(key)));
    }
  }

  std::string finish(bool with_tests) && {
    if (writes_.empty()) return {};
    std::string operations = cat(with_tests ? std::string_view(tests_) : "", writes_, "]");
    operations.front() = '[';
    return spell_as_go(std::move(operations));
  }

 private:
  static void append(std::string& list, std::string_view op, std::string_view path,
                     const json::value& value) {
    append_json_string(list.append(R"(,{"op":")").append(op).append(R"(","path":)"), path);
    if (op != "remove") append_json(list.append(R"(,"value":)"), value);
    list += '}';
  }

  std::string tests_, writes_;  // Each operation follows a comma.
};

// A condition is tested member by member, since each heartbeat changes the others.
void test_grounds(const Node& node, Patch& patch) {
  patch.test("/metadata/labels", to_json(node.labels));
  patch.test("/spec/taints", to_json(node.taints));
  for (std::size_t index = 0; index < node.conditions.size(); ++index) {
    const Condition& condition = node.conditions[index];
    const std::string path = cat("/status/conditions/", index);
    patch.test(path + "/status", to_json(condition.status));
    if (condition.since == Time()) continue;
    patch.test(path + "/lastTransitionTime", json::value(format_time(condition.since)));
  }
}

}  // namespace

std::string node_patch(const Node& before, const Node& after, Guard guard) {
  if (before.labels == after.labels && before.annotations == after.annotations &&
      before.taints == after.taints && before.unschedulable == after.unschedulable) {
    return {};
  }
  Patch patch;
  patch.test("/metadata/uid", to_json(before.uid));
  if (guard == Guard::kGrounds) test_grounds(before, patch);
  patch.change_map("/metadata/labels", before.labels, after.labels, {});
  patch.change_map("/metadata/annotations", before.annotations, after.annotations,
                   {kLedgerAnnotation, kLedgerExtensionAnnotation, kNoticesAnnotation});
  patch.change("/spec/taints", to_json(before.taints), to_json(after.taints));
  patch.change("/spec/unschedulable", cordon_to_json(before), cordon_to_json(after));
  return std::move(patch).finish(!before.uid.empty());
}

}  // namespace nodemark::kube
