#include "model/ledger.h"

#include <gmock/gmock.h>

#include "base/json.h"

namespace nodemark {
namespace {

// Every member of version 1, as stored. Clusters hold such text, so it must always open.
constexpr std::string_view kVersion1 =
    R"({"v":1,"uid":"u","label":{"tier":{"was":"slow","by":[{"rule":"NodeRule/a","value":"fast",)"
    R"("priority":5,"keep":true},{"rule":"File/b"}]}},"annotation":{"nodemark.io/drained":{"by":)"
    R"([{"rule":"NodeRule/a","value":"true","role":"step"}]}},"taint":{"g:NoSchedule":{"by":)"
    R"([{"rule":"NodeRule/a","value":"","role":"gate"}]},"k:NoExecute":{"was":"v","wasAdded":)"
    R"("2027-01-01T00:00:00Z","by":[{"rule":"File/b"}]}},"cordon":{"unschedulable":{"by":)"
    R"([{"rule":"NodeRule/a","value":"true"}]}},"rules":{"NodeRule/a":{"picked":true,)"
    R"("triggered":true,"counted":true,"drained":true,"gateOpened":true,)"
    R"("clearAt":"2027-01-01T00:00:01.000Z","evictingSince":"2027-01-01T00:00:02.500Z",)"
    R"("gatedSince":"2027-01-01T00:00:03.000Z"}}})";

TEST(Ledger, OpensVersion1Whole) {
  const Ledger ledger = decode_ledger({kVersion1}).value();
  const Holding& tier = ledger.marks.at(MarkKey::label("tier"));
  EXPECT_EQ(tier.was, "slow");
  EXPECT_THAT(tier.claims,
              testing::ElementsAre(Claim{"NodeRule/a", "fast", 5, true}, Claim{"File/b"}));
  const Progress& state = ledger.progress_of("NodeRule/a");
  EXPECT_EQ(state.phase, Phase::kEvicting);
  EXPECT_EQ(state.since, parse_time("2027-01-01T00:00:02.5Z"));
  // The claim on the annotation tells of the earlier drain.
  json::value expected = parse_json(kVersion1).value();
  expected.at("rules").at("NodeRule/a").as_object().erase("drained");
  EXPECT_EQ(parse_json(encode_ledger(ledger).core.value_or("")).value(), expected);
}

TEST(Ledger, KeepsMembersThatItDoesNotKnow) {
  constexpr std::string_view kLater =
      R"({"v":1,"label":{"a":{"by":[{"rule":"r","w":[1]}],"x":{}}},"rules":{"r":{"y":2}},"z":null})";
  EXPECT_EQ(encode_ledger(decode_ledger({kLater}).value()), LedgerText{kLater});
}

TEST(Ledger, GivesBackEveryPhase) {
  const std::vector<Displaced> displaced{{{"shop", "ReplicaSet", "web"}, 3, 1}};
  const Time since{1800000000s};
  for (const Progress& state : std::vector<Progress>{{Phase::kClaimed, since},
                                                     {Phase::kClosed},
                                                     {Phase::kChecking, since},
                                                     {Phase::kEvicting, since, displaced},
                                                     {Phase::kDrained},
                                                     {Phase::kDrained, since, displaced},
                                                     {Phase::kPlacing, since, displaced}}) {
    const Ledger ledger{.progress = {{"r", state}}};
    EXPECT_EQ(decode_ledger(encode_ledger(ledger)).value(), ledger) << to_string(state.phase);
  }
}

TEST(Ledger, RefusesWhatItWouldNotHaveWritten) {
  for (const char* text :
       {"", "[]", "{}", R"({"v":1,"label":[]})", R"({"v":1,"label":{"a":{"by":[]}}})",
        R"({"v":1,"label":{"a b":{"by":[{"rule":"r"}]}}})",
        R"({"v":1,"label":{"a":{"was":"a b","by":[{"rule":"r"}]}}})",
        R"({"v":1,"taint":{"NoExecute":{"by":[{"rule":"r"}]}}})",
        R"({"v":1,"rules":{"r":{"picked":"yes"}}})"}) {
    EXPECT_FALSE(decode_ledger({text})) << text;
  }
  EXPECT_THAT(decode_ledger({R"({"v":2})"}).error().message, testing::HasSubstr("newer"));
}

// With every member that release 0.1.0 lacks.
Ledger extended() {
  const Time at{1800000000s};
  Ledger ledger{.uid = "u"};
  ledger.marks[MarkKey::label("a")] = {.claims = {{"r", "new"}}, .forfeited = "old"};
  ledger.progress["r"] = {.phase = Phase::kEvicting,
                          .since = at,
                          .displaced = {{{"shop", "ReplicaSet", "web"}, 3, 1}},
                          .turn = Turn{.began = at},
                          .work = "w"};
  ledger.progress["s"] = {.phase = Phase::kClaimed,
                          .since = at,
                          .waiting_since = at,
                          .cut_short = true,
                          .spent = 1s,
                          .round = "1",
                          .formerly = "q",
                          .control_plane = 3};
  ledger.progress["t"] = {Phase::kPlacing, at, ledger.progress["r"].displaced};
  return ledger;
}

TEST(Ledger, LeavesTheFirstReleaseOnlyWhatItCanRead) {
  const LedgerText text = encode_ledger(extended());
  EXPECT_EQ(text.core,
            R"({"v":1,"uid":"u","label":{"a":{"by":[{"rule":"r","value":"new"}]}},)"
            R"("rules":{"r":{"counted":true,"evictingSince":"2027-01-15T08:00:00.000Z"}}})");
  EXPECT_EQ(decode_ledger(text).value(), extended());
}

TEST(Ledger, GivesNodesThatWaitOneExtension) {
  Ledger ledger = extended();
  ledger.progress.erase("s");
  const MarkValue first = encode_ledger(ledger).extension;
  ledger.uid = "another";
  EXPECT_EQ(encode_ledger(ledger).extension, first);
  EXPECT_EQ(decode_ledger(encode_ledger(ledger)).value(), ledger);
}

TEST(Ledger, OpensWhatTheFirstReleaseHasWrittenBesideItsExtension) {
  const MarkValue extension = encode_ledger(extended()).extension;
  const Ledger drained =
      decode_ledger(
          {R"({"v":1,"uid":"u","rules":{"r":{"drained":true},"s":{"counted":true}}})", extension})
          .value();
  EXPECT_TRUE(drained.marks.empty());
  EXPECT_EQ(drained.progress_of("r").phase, Phase::kDrained);
  EXPECT_TRUE(drained.progress_of("r").awaits_placement());
  EXPECT_EQ(drained.progress_of("s").phase, Phase::kClosed);
  EXPECT_EQ(decode_ledger({std::nullopt, extension}).value().progress_of("s").round, "1");
  EXPECT_TRUE(decode_ledger({R"({"v":1,"uid":"of a new Node"})", extension}).value().empty());
}

}  // namespace
}  // namespace nodemark
