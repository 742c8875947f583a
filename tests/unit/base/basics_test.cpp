#include <gmock/gmock.h>

#include "base/async.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"

namespace nodemark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Clock, ReadsTimesWithAnyFractionAndOffset) {
  const std::optional<Time> time = parse_time("2027-03-04T12:30:00.25+02:00");
  EXPECT_EQ(format_time(time.value_or(Time()), 6), "2027-03-04T10:30:00.250000Z");
  for (const char* bad :
       {"", "2027-03-04", "2027-03-04T12:30:00", "2027-03-04T12:30:00Zx", "2027-02-31T00:00:00Z",
        "infinite-future", "99999999999-01-01T00:00:00Z"}) {
    EXPECT_FALSE(parse_time(bad)) << bad;
  }
  const Time early = parse_time("0231-05-06T12:00:00Z").value_or(Time());
  EXPECT_EQ(parse_time(format_time(early)), early);
  EXPECT_LT(early, Time());
}

TEST(Clock, ReadsGoDurations) {
  EXPECT_EQ(parse_duration("1h30m").value(), 90min);
  EXPECT_EQ(parse_duration("1.5s250ms").value(), 1750ms);
  EXPECT_EQ(format_duration(5400s + 5ms), "1h30m5ms");
  for (const char* bad : {"", "5", "-5s", "5 m", "1w", "1..2s", "99999h"}) {
    EXPECT_FALSE(parse_duration(bad)) << bad;
  }
}

TEST(Text, KeepsUsersTextFromSteeringATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\nb\xc2\x9b\xc3\xa9"), "a\\x1b[2J\\nb\\x9b\xc3\xa9");
  EXPECT_EQ(truncate("a\xc3\xa9", 2), "a");
  EXPECT_LT(quote(std::string(100000, 'x')).size(), 300U);
}

TEST(Text, SplitsAndSuggests) {
  EXPECT_THAT(split("a,,b", ','), ElementsAre("a", "", "b"));
  EXPECT_THAT(words(" a\t b\r\n"), ElementsAre("a", "b"));
  const std::array<std::string_view, 2> choices{"labels", "taints"};
  EXPECT_EQ(nearest("Lables", choices), "labels");
  EXPECT_FALSE(nearest("priority", choices));
}

TEST(Encoding, RoundTripsBase64AndRefusesOtherText) {
  for (const std::string& bytes : {std::string(), std::string("a"), std::string("\0\xff\n", 3)}) {
    EXPECT_EQ(base64_decode(base64_encode(bytes) + "\n"), bytes);
  }
  EXPECT_FALSE(base64_decode("-----BEGIN CERTIFICATE-----"));
}

TEST(Log, WritesOneLineWhateverAFieldHolds) {
  const std::string value = "a\"b\n\x1b";
  const std::optional<std::string> absent;
  const log::Fields fields = {{"text", value}, {"none", absent}, {"count", 3}};
  const json::value line =
      parse_json(log::render(log::Format::kJson, log::Level::kInfo, "m", fields)).value();
  EXPECT_EQ(JsonView(line)["text"].text(), value);
  EXPECT_TRUE(line.at("none").is_null());
  const std::string text = log::render(log::Format::kText, log::Level::kInfo, "m\n", fields);
  EXPECT_EQ(text.find_first_of("\n\x1b"), text.size() - 1);
}

TEST(Metrics, RendersTheExpositionFormat) {
  metrics::Counter counter("test_total", "Help.");
  metrics::Histogram histogram("test_seconds", "Help.", {0.5});
  counter.add({{"rule", "a\"\n"}}, 2);
  histogram.observe(0.25);
  histogram.observe(1);
  EXPECT_THAT(metrics::render(), HasSubstr("test_total{rule=\"a\\\"\\n\"} 2\n"));
  EXPECT_THAT(metrics::render(), HasSubstr("test_seconds_bucket{le=\"0.5\"} 1\n"
                                           "test_seconds_bucket{le=\"+Inf\"} 2\n"
                                           "test_seconds_count 2\ntest_seconds_sum 1.25\n"));
}

Task<int> widest_of_ten_in_threes() {
  int running = 0;
  int widest = 0;
  int done = 0;
  const std::function<Task<>(std::size_t)> work = [&](std::size_t /*index*/) -> Task<> {
    widest = std::max(widest, ++running);
    co_await sleep_for(5ms);
    --running;
    ++done;
  };
  co_await in_parallel(10, 3, work);
  co_return done == 10 ? widest : -1;
}

TEST(Async, BoundsParallelWork) { EXPECT_EQ(run(widest_of_ten_in_threes()), 3); }

}  // namespace
}  // namespace nodemark
