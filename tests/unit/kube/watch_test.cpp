#include "kube/watch.h"

#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>

#include "kube/collection.h"
#include "kube/fake_api.h"
#include "kube/framer.h"

namespace nodemark::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Texts = std::vector<std::string>;

std::string field(std::uint32_t number, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(number, bytes);
  return message;
}

std::string prefixed(const std::string& frame) {
  return std::string(2, '\0') + static_cast<char>(frame.size() >> 8U) +
         static_cast<char>(frame.size()) + frame;
}

Texts frames_of(Framer framer, const Texts& pieces) {
  Texts frames;
  for (std::string_view piece : pieces) {
    while (!piece.empty()) {
      if (const auto frame = framer.next(piece).value()) frames.emplace_back(*frame);
    }
  }
  EXPECT_FALSE(framer.midway());
  return frames;
}

TEST(Framer, GivesTheSameFramesWhereverTheInputIsSplit) {
  const Texts frames{"one", "", std::string(260, 'x'), "z"};
  for (const auto style : {Framer::Style::kLengthPrefixed, Framer::Style::kLines}) {
    std::string all;
    for (const auto& frame : frames) {
      all += style == Framer::Style::kLines ? frame + "\n" : prefixed(frame);
    }
    for (std::size_t at = 0; at < all.size(); ++at) {
      for (std::size_t middle = 0; middle < 6 && at + middle <= all.size(); ++middle) {
        const Texts pieces{all.substr(0, at), all.substr(at, middle), all.substr(at + middle)};
        ASSERT_EQ(frames_of(Framer(style, 260), pieces), frames) << at << "+" << middle;
      }
    }
    Texts bytes;
    for (const char byte : all) bytes.emplace_back(1, byte);
    EXPECT_EQ(frames_of(Framer(style, 260), bytes), frames);
  }
}

TEST(Framer, DoesNotCopyAFrameThatArrivesWhole) {
  const std::string bytes = prefixed("abc");
  std::string_view input = bytes;
  Framer framer(Framer::Style::kLengthPrefixed);
  EXPECT_EQ(framer.next(input)->value_or("").data(), bytes.data() + 4);
}

TEST(Framer, RefusesAnOverlongFrameBeforeItHasArrived) {
  std::string_view prefix = "\x7f\xff\xff\xff", line = "12345";
  EXPECT_FALSE(Framer(Framer::Style::kLengthPrefixed).next(prefix));
  EXPECT_FALSE(Framer(Framer::Style::kLines, 4).next(line));
}

// Each test runs once for each encoding. An object is known by its resourceVersion.
class Watching : public testing::TestWithParam<bool> {
 protected:
  static std::string envelope(const std::string& raw) {
    return std::string("k8s\0", 4) + field(2, raw);
  }

  static std::string object(int version, std::size_t padding = 0) {
    const std::string filler(padding, 'x');
    if (GetParam()) return field(1, field(6, cat(version))) + field(3, filler);
    return cat(R"({"metadata":{"resourceVersion":")", version, R"("},"x":")", filler, R"("})");
  }

  static std::string page(int version, const Texts& items, const std::string& next = "") {
    if (!GetParam()) {
      return cat(R"({"metadata":{"resourceVersion":")", version, R"(","continue":")", next,
                 R"("},"items":[)", join(items, ","), "]}");
    }
    std::string list = field(1, field(2, cat(version)) + field(3, next));
    for (const std::string& item : items) list += field(2, item);
    return envelope(list);
  }

  static std::string event(const std::string& type, const std::string& body) {
    if (GetParam()) return prefixed(field(1, type) + field(2, field(1, envelope(body))));
    return cat(R"({"type":")", type, R"(","object":)", body, "}\n");
  }

  static std::string error_event(int code) {
    std::string status;
    protozero::pbf_writer(status).add_int32(6, code);
    return event("ERROR", GetParam() ? status : cat(R"({"kind":"Status","code":)", code, "}"));
  }

  Result<> note(Watch::Event kind, std::string_view encoded) {
    const std::string version =
        GetParam() ? std::string(wire::bytes_of(wire::bytes_of(encoded, 1), 6))
                   : JsonView(*parse_json(encoded))["metadata"]["resourceVersion"].string();
    seen.push_back(cat(std::string(1, "LAMD"[static_cast<int>(kind)]), version));
    return on_object();
  }

  void start() {
    Watch::Handlers handlers{[this] { seen.emplace_back("("); },
                             std::bind_front(&Watching::note, this),
                             [this] { seen.emplace_back(")"); },
                             [this](const Failure&) { troubles.push_back(watch->trouble()); }};
    watch = std::make_unique<Watch>(api, collection, handlers);
    EXPECT_FALSE(watch->current());
  }

  Feed& stream(std::size_t number) {
    EXPECT_TRUE(eventually([&] { return api.feeds.size() >= number; }));
    return *api.feeds.at(number - 1);
  }

  bool sees(const std::string& last) {
    return eventually([&] { return !seen.empty() && seen.back() == last; });
  }

  Reply<std::string> list_all() {
    const ObjectHandler each = std::bind_front(&Watching::note, this, Watch::Event::kListed);
    const std::function<void()> restart = [this] { seen.clear(); };
    return finish(list(api, collection, each, restart));
  }

  void SetUp() override {
    api.answer = [this](const Call&) { return page(newest, {object(1)}); };
  }

  void TearDown() override {
    watch.reset();
    finish(sleep_for(1ms));
  }

  FakeApi api;
  Collection collection{.path = "/things", .protobuf = GetParam()};
  int newest = 10;
  Texts seen, troubles;
  std::function<Result<>()> on_object = [] { return Result<>(); };
  std::unique_ptr<Watch> watch;
};

INSTANTIATE_TEST_SUITE_P(Protobuf, Watching, testing::Bool());

TEST_P(Watching, SizesPagesByTheBytesSeen) {
  collection.label_selector = "a in (b)";
  api.answer = [&](const Call&) {
    return api.calls.size() == 1 ? page(10, {object(1, 10000)}, "a+b") : page(10, {object(2)});
  };
  EXPECT_EQ(list_all(), "10");
  EXPECT_THAT(seen, ElementsAre("L1", "L2"));
  EXPECT_THAT(api.calls[1].path,
              testing::MatchesRegex(".*limit=2.&continue=a%2Bb&labelSelector=a%20in%20%28b%29"));
}

TEST_P(Watching, StartsAListAgainWhenTheServerForgetsIt) {
  api.answer = [&](const Call&) -> Reply<std::string> {
    if (api.calls.size() == 2) return refused(410);
    return api.calls.size() == 1 ? page(10, {object(1)}, "more") : page(12, {object(2)});
  };
  EXPECT_EQ(list_all(), "12");
  EXPECT_THAT(seen, ElementsAre("L2"));
  EXPECT_THAT(api.calls[2].path, Not(HasSubstr("continue")));
}

TEST_P(Watching, NeverTakesAnotherAnswerForAnEmptyList) {
  for (const std::string& body : Texts{"", "{}", "<html>", envelope("")}) {
    api.answer = [&](const Call&) { return body; };
    EXPECT_FALSE(list_all()) << body;
  }
}

TEST_P(Watching, StaysCurrentAcrossACleanEndAndResumesFromTheBookmark) {
  start();
  stream(1).send(event("ADDED", object(11)) + event("MODIFIED", object(12)) +
                 event("DELETED", object(13)) + event("BOOKMARK", object(20)));
  stream(1).send("");
  stream(2);
  EXPECT_THAT(seen, ElementsAre("(", "L1", ")", "A11", "M12", "D13"));
  EXPECT_THAT(api.opens[1].path, HasSubstr("resourceVersion=20"));
  EXPECT_TRUE(watch->current() && troubles.empty());
  EXPECT_EQ(api.calls.size(), 1);
  EXPECT_EQ(stream(1).patience, 90s);
}

TEST_P(Watching, ResumesWithoutAListAfterEachPassingFault) {
  const std::vector<Result<std::string>> faults[] = {
      {fail("timed out")}, {error_event(500)}, {event("ADDED", object(99)).substr(0, 9), ""}};
  start();
  std::size_t streams = 1;
  for (const auto& pieces : faults) {
    stream(streams).send(event("MODIFIED", object(++newest)));
    for (const auto& piece : pieces) stream(streams).send(piece);
    stream(++streams);
    EXPECT_THAT(api.opens.back().path, HasSubstr(cat("resourceVersion=", newest)));
    EXPECT_TRUE(eventually([&] { return watch->current(); }));
  }
  EXPECT_THAT(seen, ElementsAre("(", "L1", ")", "M11", "M12", "M13"));
  EXPECT_THAT(troubles, testing::AllOf(testing::SizeIs(3), testing::Each(HasSubstr("/things"))));
}

TEST_P(Watching, ListsAgainWhenItCannotResume) {
  start();
  stream(1).send(error_event(410));
  stream(2).send(event("BOOKMARK", object(11)) + event("SURPRISE", object(12)));
  stream(3).send(event("BOOKMARK", object(11)));
  newest = 5;  // Restored from a backup.
  stream(3).send(fail("connection reset"));
  stream(4);
  EXPECT_EQ(std::ranges::count(seen, ")"), 4);
  EXPECT_THAT(api.opens.back().path, HasSubstr("resourceVersion=5"));
}

TEST_P(Watching, ListsAgainWhenTheHandlerRefusesAnObject) {
  on_object = [&] { return seen.back() == "A11" ? fail("bad") : Result<>(); };
  start();
  stream(1).send(event("ADDED", object(11)));
  stream(2);
  EXPECT_THAT(seen, ElementsAre("(", "L1", ")", "A11", "(", "L1", ")"));
}

TEST_P(Watching, IsNotCurrentWhileRefusedAndWaitsAsTold) {
  api.open_failures = {{.code = 429, .message = "busy", .retry_after = 2s}};
  start();
  ASSERT_TRUE(eventually([&] { return !troubles.empty(); }));
  EXPECT_FALSE(eventually([&] { return watch->current(); }, 300ms));
  EXPECT_EQ(watch->trouble(), "cannot watch /things: busy");
  stream(1).send(event("ADDED", object(11)));
  EXPECT_TRUE(sees("A11") && watch->current());
}

TEST_P(Watching, PausesWhenStreamsEndAtOnce) {
  api.ends_at_once = true;
  start();
  ASSERT_TRUE(eventually([&] { return !troubles.empty(); }));
  EXPECT_THAT(troubles[0], HasSubstr("at once"));
}

TEST_P(Watching, CallsNoHandlerOnceDestroyedFromOne) {
  on_object = [&] {
    if (seen.back() == "A11") watch.reset();
    return Result<>();
  };
  start();
  stream(1).send(event("ADDED", object(11)) + event("ADDED", object(12)));
  EXPECT_TRUE(sees("A11") && stream(1).closed);
  EXPECT_FALSE(eventually([&] { return seen.back() != "A11" || api.opens.size() > 1; }, 20ms));
}

}  // namespace
}  // namespace nodemark::kube
