#include "base/yaml.h"

#include <gmock/gmock.h>

#include <random>
#include <sstream>

#include "base/documents.h"
#include "base/text.h"

namespace nodemark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Read {
  std::vector<Document> documents;
  std::string flaw;

  std::vector<std::string> texts() const {
    std::vector<std::string> all;
    all.reserve(documents.size());
    for (const Document& document : documents) all.push_back(json::serialize(document.value));
    return all;
  }
};

Read read(const std::string& text, std::uint64_t most_bytes = 1U << 30U) {
  std::istringstream stream(text);
  Read out;
  const auto done = read_documents(stream, {most_bytes, true},
                                   [&](Document& document) { out.documents.push_back(document); });
  if (!done) out.flaw = cat(done.error().line, ": ", done.error().what);
  return out;
}

std::string repeat(std::string_view text, std::size_t times) {
  std::string out;
  while (times-- > 0) out += text;
  return out;
}

TEST(Yaml, TypesPlainScalarsAsKubectlDoes) {
  const std::pair<const char*, json::value> cases[] = {
      {"true", true}, {"Yes", true},   {"ON", true},      {"y", true}, {"N", false},
      {"off", false}, {"~", nullptr},  {"NULL", nullptr}, {"12", 12},  {"-7", -7},
      {"+7", 7},      {"1_000", 1000}, {"0x1F", 31},      {"017", 15}, {"0o17", 15},
      {"0b11", 3},    {"1.10", 1.1},   {"1e3", 1000.0},   {".5", 0.5}, {"089", 89.0}};
  for (const auto& [text, typed] : cases) EXPECT_EQ(type_plain_scalar(text), typed) << text;
  for (const char* text : {"tRUE", "1.2.3", "5m", "10%", "2026-01-01", "1:30", "0x", "-", ".",
                           "inf", "-inf", "--1", "1e", "nan", "256Gi", "1e999"}) {
    EXPECT_EQ(type_plain_scalar(text), json::value(text)) << text;
  }
}

TEST(Yaml, QuotesAndTagsKeepAString) {
  EXPECT_THAT(read("[ 'true', \"1.10\", !!str no, !!int '3' ]").texts(),
              ElementsAre(R"(["true","1.10","no",3])"));
}

TEST(Yaml, TheFormOfAFileChangesNothing) {
  std::string utf16 = "\xFF\xFE";
  for (const char letter : std::string("a: [b]\r\n")) utf16 += {letter, '\0'};
  for (const std::string& text : std::vector<std::string>{
           "a: [b]", "\uFEFFa:\r\n- b\r\n", "a:\r- b\r", "---\n---\n# c\na: [b] # c\n---\n", utf16,
           "{a: [b]}", "\xEF\xBB\xBF\n{\r\n\t\"a\": [\"b\"]}\r\n", "# c\n{\"a\": [\"b\"]}",
           "%YAML 1.1\n---\na: [b]\n...\n", "{\"a\": [\"b\"]}\n---\n"}) {
    const Read got = read(text);
    EXPECT_EQ(got.flaw, "") << text;
    EXPECT_THAT(got.texts(), ElementsAre(R"({"a":["b"]})")) << text;
  }
}

TEST(Yaml, ReadsJsonObjectsInARowAndSurrogatePairs) {
  const Read got = read("{\"a\": \"\\ud83d\\ude00\\/\"}{\"b\": 1}\n\n{\"c\": 2}\n---\nd: 3\n");
  EXPECT_THAT(got.texts(), ElementsAre("{\"a\":\"😀/\"}", R"({"b":1})", R"({"c":2})", R"({"d":3})"));
  EXPECT_EQ(got.documents.at(2).lines.line, 3);
  EXPECT_EQ(got.documents.at(3).lines.line, 5);
}

TEST(Yaml, HandsOnTheItemsOfAListBeforeItsKindIsKnown) {
  EXPECT_THAT(read("items:\n- a: 1\n- a: 2\nkind: List\n").texts(),
              ElementsAre(R"({"a":1})", R"({"a":2})", R"({"items":[],"kind":"List"})"));
  EXPECT_THAT(read(R"({"kind": "NodeList", "apiVersion": "v1", "items": [{"a": 1}]})").texts(),
              ElementsAre(R"({"a":1,"kind":"Node","apiVersion":"v1"})", testing::_));
  EXPECT_THAT(read("kind: Shop\nitems: [1]\nspec: {items: [2]}").texts(),
              ElementsAre(R"({"kind":"Shop","items":[1],"spec":{"items":[2]}})"));
}

TEST(Yaml, AListMayBeLargerThanOneObject) {
  const std::string item = cat(R"({"a": ")", std::string(1U << 20U, 'x'), "\"},");
  const Read got = read(cat(R"({"items": [)", repeat(item, 17), "{}]}"));
  EXPECT_EQ(got.flaw, "");
  ASSERT_EQ(got.documents.size(), 19);
  EXPECT_EQ(JsonView(got.documents[16].value)["a"].text().size(), 1U << 20U);
}

TEST(Yaml, ExpandsAliasesAndMerges) {
  const Read got = read("a: &a {x: 1, z: 2}\nb: &b {z: 3, w: 4}\nc: {<<: [*a, *b], x: 5}\nd: *a\n");
  EXPECT_EQ(got.documents.at(0).value.at("c"), *parse_json(R"({"x": 5, "z": 2, "w": 4})"));
  EXPECT_EQ(got.documents.at(0).value.at("d"), got.documents.at(0).value.at("a"));
  EXPECT_TRUE(got.documents.at(0).repeated_keys.empty());
}

TEST(Yaml, NotesKeysThatReadersWouldDisagreeOn) {
  for (const char* text : {"a: 1\nb: 2\na: 3", "{\"a\": 1,\n\n\"a\": 1}", "a: 1\n\n<<: {a: 2}"}) {
    const std::vector<KeyAt> repeated = read(text).documents.at(0).repeated_keys;
    ASSERT_EQ(repeated.size(), 1) << text;
    EXPECT_EQ(cat(repeated[0].line, repeated[0].key), "3a");
  }
  const Document document = read("on: a\n1.10: b\n12: c\ntrue: d\n'no': e").documents.at(0);
  ASSERT_EQ(document.ambiguous_keys.size(), 2);
  EXPECT_TRUE(document.value.as_object().contains("1.10"));
}

TEST(Yaml, RefusesWithLineAndCause) {
  std::string bomb = "a0: &a0 [x, x]\n", chain = "a0: &a0 [x]\n";
  for (int i = 1; i < 120; ++i) {
    bomb += cat("a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
    chain += cat("a", i, ": &a", i, " [*a", i - 1, "]\n");
  }
  const std::pair<std::string, const char*> cases[] = {
      {"a: 1\n\tb: 2", "2: not valid YAML"},
      {"a:\n\tb: 2", "indent with spaces"},
      {"```yaml\na: 1", "Markdown fence"},
      {"a:\u00A01\nb: 2", "a plain space follows"},
      {"a: 1\nb: 2\nc: \xE9t\xE9", "3: not valid YAML"},
      {"{\"a\": 1,\n}", "2: not valid JSON"},
      {"{\"a\": [1,\n", "2: not valid JSON"},
      {"a: 1\nb: *c", "2: an alias names no anchor"},
      {"a: &a [*a]", "1: an alias names no anchor"},
      {"? [a]\n: b", "a key must be a string"},
      {"<<: 3", "<< takes a map"},
      {bomb, "aliases expand to more than"},
      {chain, "deeper than 100"},
      {repeat("[", 100000), "deeper than 100"},
      {repeat("{\"a\":", 100000), "deeper than 100"},
      {cat("{\"a\": [", repeat("1,", 600000), "1]}"), "more than 500000 values"},
      {cat("a: ", std::string(17U << 20U, 'x')), "larger than 16 MiB"}};
  for (const auto& [text, cause] : cases) EXPECT_THAT(read(text).flaw, HasSubstr(cause));
  const Read cut = read(repeat("---\na: bcdefghijklmnopqrstuvwxyz\n", 40000), 1U << 20U);
  EXPECT_THAT(cut.flaw, HasSubstr("the file is larger than 1 MiB"));
}

TEST(Yaml, ParseTakesTheFirstDocumentAndQuotesNoSecret) {
  EXPECT_EQ(*parse_yaml("a: 1\na: 2\n---\nb: 3"), *parse_json(R"({"a": 2})"));
  EXPECT_TRUE(parse_yaml("# nothing")->is_null());
  EXPECT_THAT(parse_yaml("a: 1\ntoken: *secret").error().message,
              testing::AllOf(testing::StartsWith("line 2: "), testing::Not(HasSubstr("secret"))));
}

json::value random_value(std::mt19937& random, int depth) {
  constexpr const char* kPieces[] = {
      "a",      "no",     "1.10", " ", ": ", "#",   "\n", "\"",     "\\", "- ",   "~",    "\x7F",
      "\u0085", "\u2028", "é",    "😀", "<<", "---", "\t", "\uFEFF", "*",  "null", "0x1F", "y"};
  const auto text = [&] {
    std::string joined;
    for (auto count = random() % 4; count > 0; --count) {
      joined += kPieces[random() % std::size(kPieces)];
    }
    return joined;
  };
  const auto kind = random() % (depth > 0 ? 6 : 3);
  if (kind == 0) return static_cast<std::int64_t>(random());
  if (kind < 3) return json::value(text());
  json::array items;
  json::object members;
  for (auto count = random() % 4; count > 0; --count) {
    items.push_back(random_value(random, depth - 1));
    members[text()] = items.back();
  }
  return kind == 3 ? json::value(items) : json::value(members);
}

TEST(Yaml, ReadsBackWhatItWrites) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const json::value value = json::object{{"root", random_value(random, 4)}};
    const std::string text = to_yaml(value);
    ASSERT_EQ(parse_yaml(text).value_or(nullptr), value) << text;
  }
}

}  // namespace
}  // namespace nodemark
