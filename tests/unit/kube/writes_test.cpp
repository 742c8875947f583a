// Evictions, Events and the Lease.
#include <gmock/gmock.h>

#include "base/json.h"
#include "base/text.h"
#include "kube/events.h"
#include "kube/fake_api.h"
#include "kube/lease.h"
#include "kube/nodes.h"
#include "kube/pods.h"

namespace nodemark::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Eviction, SucceedsOnlyIfThePodIsGoingOrGone) {
  const std::pair<Reply<std::string>, bool> cases[] = {
      {"{}", true},
      {refused(404), true},
      {refused(409, "Precondition failed: UID in precondition: a, UID in object meta: b"), true},
      {refused(409, "Operation cannot be fulfilled on poddisruptionbudgets.policy"), false},
      {refused(429), false}};
  for (const auto& row : cases) {
    FakeApi api;
    api.answer = [&](const Call&) { return row.first; };
    EXPECT_EQ(finish(evict_pod(api, {"ns", "web"}, "a", 200ms)).has_value(), row.second);
    EXPECT_EQ(api.calls.at(0).path, "/api/v1/namespaces/ns/pods/web/eviction");
    EXPECT_THAT(api.calls[0].body, HasSubstr(R"({"uid":"a"},"gracePeriodSeconds":1})"));
    EXPECT_FALSE(api.calls[0].patient);
  }
}

TEST(Failures, AreToldApart) {
  EXPECT_EQ(budget_refusal({.code = 429, .causes = {{"DisruptionBudget", "needs 2"}}}), "needs 2");
  EXPECT_TRUE(budget_refusal({.code = 500, .message = "more than one PodDisruptionBudget"}));
  EXPECT_FALSE(budget_refusal({.code = 429, .message = "too many requests"}));
  EXPECT_TRUE(is_stale({.code = 422}));
  EXPECT_FALSE(is_stale({.code = 422, .causes = {{"FieldValueInvalid"}}}));
}

struct Events : testing::Test {
  FakeApi api;
  EventRecorder recorder{api, "pod-1"};

  void SetUp() override {
    api.answer = [](const Call&) { return "{}"; };
  }
  void record(const std::string& node, const std::string& message, bool warning = false) {
    recorder.record({Subject::of({.name = node, .uid = "u"}), warning, "Marked", message});
  }
  std::size_t sent() {
    finish(recorder.flush(30s));
    return api.calls.size();
  }
};

TEST_F(Events, GoToTheNamespaceWhereKubectlLooks) {
  record("n1", std::string(2000, 'x'));
  recorder.record({{"v1", "NodeLabeler", "team", "old", "u"}});
  ASSERT_EQ(sent(), 2);
  EXPECT_EQ(api.calls[0].path, "/api/v1/namespaces/default/events");
  EXPECT_EQ(api.calls[1].path, "/api/v1/namespaces/team/events");
  const json::value event = *parse_json(api.calls[0].body);
  EXPECT_EQ(JsonView(event)["involvedObject"]["uid"].text(), "u");
  EXPECT_EQ(JsonView(event)["message"].text().size(), 1024);
}

TEST_F(Events, DropRepeatsAndFloodsForEachObjectAlone) {
  for (int i = 0; i < 3; ++i) record("n1", "same");
  EXPECT_EQ(sent(), 1);
  for (int i = 0; i < 100; ++i) record("n1", cat(i));
  record("n2", "same");
  EXPECT_EQ(sent(), 25 + 1);
  record("n1", "trouble", true);
  EXPECT_THAT(api.calls.at(sent() - 1).body, HasSubstr("trouble"));
}

TEST_F(Events, KeepAWarningWhenTheQueueIsFull) {
  for (int i = 0; i < 1100; ++i) record(cat("n", i), "routine");
  record("last", "trouble", true);
  EXPECT_EQ(sent(), 1000);
  EXPECT_THAT(api.calls.back().body, HasSubstr("trouble"));
}

TEST_F(Events, RetryAPassingFailureUnderTheSameNameButNotARefusal) {
  api.answer = [&](const Call&) { return refused(api.calls.size() == 1 ? 503 : 403); };
  record("n1", "once");
  ASSERT_EQ(sent(), 2);
  EXPECT_EQ(api.calls[0].body, api.calls[1].body);
}

class Leases : public testing::Test {
 protected:
  struct Candidate {
    FakeApi api;
    std::vector<bool> changes;
    std::unique_ptr<Election> election;
    bool leads() const { return election->leading(); }
  };

  void stand(Candidate& candidate, LeaseTiming timing) {
    candidate.api.answer = std::bind_front(&Leases::serve, this);
    candidate.election = std::make_unique<Election>(
        candidate.api, "ns", "lease", "same-name",
        [&](bool leading) { candidate.changes.push_back(leading); }, timing);
  }

  // `first` leads and `second` has seen it.
  void elect(LeaseTiming timing) {
    stand(first, timing);
    ASSERT_TRUE(eventually([&] { return first.leads(); }));
    stand(second, timing);
    ASSERT_TRUE(eventually([&] { return second.api.calls.size() > 2; }));
    ASSERT_FALSE(second.leads());
  }

  Reply<std::string> serve(const Call& call) {
    if (call.method != "POST" && stored.is_null()) return refused(404);
    if (call.method == "GET") return json::serialize(stored);
    json::value sent = *parse_json(call.body);
    const auto version_of = [](JsonView lease) {
      return lease["metadata"]["resourceVersion"].text();
    };
    if (version_of(sent) != version_of(stored)) return refused(409);
    sent.at("metadata").as_object()["resourceVersion"] = cat(++version);
    stored = sent;
    return json::serialize(stored);
  }

  void TearDown() override {
    for (Candidate* candidate : {&first, &second}) {
      candidate->election.reset();
      candidate->api.hangs = false;
    }
    finish(sleep_for(20ms));
  }

  static constexpr LeaseTiming kPatient{1h, 30min, 10ms, 10ms}, kHasty{3s, 2s, 10ms, 10ms};
  json::value stored;
  int version = 0;
  Candidate first, second;
};

TEST_F(Leases, PassAtOnceOnResignation) {
  elect(kPatient);
  finish(first.election->resign());
  EXPECT_THAT(first.changes, ElementsAre(true, false));
  EXPECT_TRUE(eventually([&] { return second.leads(); }));
  EXPECT_EQ(JsonView(stored)["spec"]["leaseTransitions"].integer(), 1);
}

TEST_F(Leases, ALeaderWhoseRequestsHangStopsBeforeAnotherStarts) {
  elect(kHasty);
  first.api.hangs = true;
  ASSERT_TRUE(eventually([&] { return second.leads(); }));
  EXPECT_FALSE(first.leads());
  EXPECT_FALSE(first.changes.back());
  first.api.hangs = false;
  EXPECT_FALSE(eventually([&] { return first.leads() && second.leads(); }, 100ms));
}

TEST_F(Leases, DeletingOneDoesNotMakeTwoLeaders) {
  elect(kPatient);
  first.api.hangs = true;
  stored = nullptr;
  EXPECT_FALSE(eventually([&] { return second.leads(); }, 100ms));
  first.api.hangs = false;
  EXPECT_TRUE(eventually([&] { return !stored.is_null() && first.leads(); }));
}

TEST_F(Leases, ALeaderSurvivesAnEditAndYieldsToANewHolder) {
  elect(kPatient);
  stored.at("metadata") = json::object{{"resourceVersion", "edited"}, {"labels", "kept"}};
  const int edited = version;
  ASSERT_TRUE(eventually([&] { return version > edited; }));
  EXPECT_THAT(first.changes, ElementsAre(true));
  EXPECT_EQ(JsonView(stored)["metadata"]["labels"].text(), "kept");
  stored.at("metadata").at("resourceVersion") = "taken";
  stored.at("spec").at("holderIdentity") = "another";
  EXPECT_TRUE(eventually([&] { return !first.changes.back(); }));
}

TEST_F(Leases, SayWhyTheyCannotBeUsed) {
  stand(first, kPatient);
  first.api.answer = [](const Call&) { return refused(403, "forbidden"); };
  ASSERT_TRUE(eventually([&] { return !first.election->trouble().empty(); }));
  EXPECT_EQ(first.election->trouble(), "cannot use Lease lease: forbidden");
  first.api.answer = [this](const Call& call) { return serve(call); };
  EXPECT_TRUE(eventually([&] { return first.leads() && first.election->trouble().empty(); }));
}

}  // namespace
}  // namespace nodemark::kube
