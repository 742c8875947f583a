#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/subnet.h"
#include "base/text.h"
#include "model/keys.h"
#include "model/template.h"

namespace nodemark {
namespace {

std::string filtered(const std::optional<std::string>& value, std::string_view filters) {
  Node node;
  if (value) node.annotations.set("a", Atom(*value));
  const Result<Template> pattern =
      Template::parse(cat("$(metadata.annotations['a'] | ", filters, ")"));
  EXPECT_EQ(Template::parse(to_string(pattern.value())).value(), *pattern);
  return pattern->expand(node).value().value_or("(absent)").str();
}

TEST(Filter, GivesWhatItSays) {
  EXPECT_EQ(filtered("m6i.xlarge", "match '^[^.]+'"), "m6i");
  EXPECT_EQ(filtered("x-r12-gpu", R"(match '(r\d+)-(gpu|cpu)')"), "r12");
  EXPECT_EQ(filtered("web", R"(match '\d')"), "(absent)");
  EXPECT_EQ(filtered("web", R"(match '\d' | default 'it''s')"), "it's");
  EXPECT_EQ(filtered(std::nullopt, "lower | slug | default 'None'"), "None");
  EXPECT_EQ(filtered("", "default 'none'"), "");
  EXPECT_EQ(filtered("10.1.2.3", R"(replace '(\d+)\.' '\1_')"), "10_1_2_3");
  EXPECT_EQ(filtered("Debian GNU/Linux 12 (bookworm)", "slug|lower"),
            "debian-gnu-linux-12-bookworm");
}

TEST(Filter, LongSlugsStayApart) {
  const std::string start(70, 'a');
  EXPECT_EQ(slug(start + "1").size(), 63);
  EXPECT_NE(slug(start + "1"), slug(start + "2"));
}

RC_GTEST_PROP(Filter, SlugAlwaysGivesAValidValueAndKeepsOne, (const std::string& wild)) {
  const auto tame = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("aZ09-_. /")));
  for (const std::string& text : {wild, tame, cat(tame, wild, tame)}) {
    const std::string made = slug(text);
    RC_ASSERT(check_value(MarkKind::kLabel, made).has_value());
    if (check_value(MarkKind::kLabel, text)) RC_ASSERT(made == text);
  }
}

TEST(Subnet, KeepsTheFamiliesApart) {
  EXPECT_TRUE(Subnet::parse("fd00:1::/64")->contains("FD00:1:0:0::7"));
  EXPECT_FALSE(Subnet::parse("fd00:1::/64")->contains("fd00:2::7"));
  EXPECT_FALSE(Subnet::parse("::/0")->contains("10.0.0.1"));
  EXPECT_FALSE(Subnet::parse("0.0.0.0/0")->contains("::1"));
  EXPECT_FALSE(Subnet::parse("0.0.0.0/0")->contains("node.example.com"));
}

RC_GTEST_PROP(Subnet, HoldsWhatSharesItsLeadingBits, (std::uint32_t base)) {
  const auto dotted = [](std::uint32_t a) {
    return cat(a >> 24U, ".", (a >> 16U) & 255U, ".", (a >> 8U) & 255U, ".", a & 255U);
  };
  const unsigned bits = *rc::gen::inRange(0U, 33U), flipped = *rc::gen::inRange(0U, 32U);
  const Subnet subnet = Subnet::parse(cat(dotted(base), "/", bits)).value();
  RC_ASSERT(subnet.contains(dotted(base ^ (1U << (31 - flipped)))) == (flipped >= bits));
}

}  // namespace
}  // namespace nodemark
