#include "plan/drain.h"

#include "builders.h"
#include "plan/tolerate.h"

namespace nodemark::builders {
namespace {

using Op = Toleration::Operator;

const Taint kTaint{"t", "5", Effect::kNoExecute};

Toleration for_seconds(std::optional<std::int64_t> seconds) {
  return {.key = "t", .op = Op::kExists, .effect = Effect::kNoExecute, .seconds = seconds};
}

TEST(Tolerations, AreKubernetesOwn) {
  struct Case {
    std::string name;
    std::vector<Toleration> tolerations;
    std::optional<std::int64_t> seconds;
  };
  const std::vector<Case> cases{
      {"none", {}, 0},
      {"no key tolerates all", {{.op = Op::kExists}}, std::nullopt},
      {"another value", {{"t", Op::kEqual, "6"}}, 0},
      {"another effect", {{"t", Op::kExists, {}, Effect::kNoSchedule}}, 0},
      {"the taint's value is greater", {{"t", Op::kGt, "4"}}, std::nullopt},
      {"only a canonical integer compares", {{"t", Op::kGt, "04"}}, 0},
      {"only the first counts", {for_seconds(9), for_seconds(3)}, 9},
      {"for ever comes first", {for_seconds(std::nullopt), for_seconds(3)}, std::nullopt},
      {"below zero is at once", {for_seconds(-1)}, 0},
  };
  for (const Case& c : cases) {
    EXPECT_EQ(seconds_until_eviction(c.tolerations, std::span(&kTaint, 1)), c.seconds) << c.name;
  }
}

struct Drain : testing::Test {
  DrainTask task{.since = kNoon, .threat = {.taints = {kTaint}}, .closed_by = {{"t", "5"}}};
  std::optional<PodBudgets> budgets;
  std::vector<Pod> pods;
  std::unordered_set<Atom> late;
  std::unordered_map<Atom, Attempt> attempts;

  DrainStep step(Duration after = {}) const {
    std::unordered_set<Atom> first;
    for (const Pod& each : pods) {
      if (!late.contains(each.uid)) first.insert(each.uid);
    }
    return next_drain_step(
        task, {pods, first, attempts, {"default", "own"}, {}, budgets ? &*budgets : nullptr},
        kNoon + after);
  }

  Marks removed(Duration after = {}) const {
    Marks names;
    for (const Removal& removal : step(after).removals) {
      names.insert(cat(removal.pod->id.name, removal.force ? " forced" : "",
                       removal.grace ? " in " + format_duration(*removal.grace) : ""));
    }
    return names;
  }

  void make_urgent(Duration deadline) {
    task.disruption = {.urgent = true, .deadline = kNoon + deadline};
  }
};

TEST_F(Drain, EvictsOnlyWorkloadsThatTheTaintWouldDeleteAtOnce) {
  pods = {pod("web"), pod("timed", {for_seconds(60)}), pod("daemon", {}, "DaemonSet"), pod("done")};
  pods.back().finished = true;
  EXPECT_EQ(removed(), Marks{"web"});
  task.threat.drain = true;
  EXPECT_EQ(removed(), (Marks{"web", "timed"}));
}

TEST_F(Drain, BarsAReplacementThatToleratesTheStandIn) {
  pods = {pod("web"), pod("returner", {{"t", Op::kExists, {}, Effect::kNoSchedule}})};
  EXPECT_TRUE(step().needs_barrier);
  EXPECT_EQ(removed(), Marks{});
  task.closed_by.push_back({kBarrierTaint});
  EXPECT_EQ(removed(), (Marks{"web", "returner"}));
}

TEST_F(Drain, EndsPodsThatNothingKeepsOffOnlyIfTheirBudgetAllowsThemAll) {
  for (const char* name : {"a", "b"}) {
    pods.emplace_back(pod(name, {{{}, Op::kExists, {}, Effect::kNoSchedule}})).ready_since = kNoon;
  }
  late = {"a", "b"};
  budgets.emplace();
  EXPECT_TRUE(step().finished) << "no budget protects them";
  budgets->put({{"default", "db"}, Term(), 1});
  EXPECT_EQ(removed(), Marks{});
  EXPECT_THAT(step().blocked, testing::HasSubstr("default/db allows 1 of the 2 pods"));
  budgets->put({{"default", "db"}, Term(), 2});
  EXPECT_EQ(removed(), (Marks{"a", "b"}));
}

TEST_F(Drain, ANewLeaderEvictsNoReplacementThatHasComeBack) {
  task.threat = {.drain = true};
  for (const char* name : {"old", "own", "new"}) {
    pods.emplace_back(pod(name, {{{}, Op::kExists, {}, Effect::kNoSchedule}})).bound = kNoon + 1s;
  }
  pods.front().bound = kNoon - 1s;
  EXPECT_EQ(removed(1min), Marks{"old"});
  pods.erase(pods.begin());
  EXPECT_TRUE(step(1min).finished);
}

TEST_F(Drain, EvictsDaemonSetPodsAfterTheOthers) {
  pods = {pod("daemon", {}, "DaemonSet"), pod("web")};
  EXPECT_EQ(removed(), Marks{"web"});
  pods.pop_back();
  EXPECT_EQ(removed(), Marks{"daemon"});
}

TEST_F(Drain, EvictsNoPodBeforeItsOwnerIsOnRecord) {
  task.displaced.emplace();
  pods = {pod("web"), pod("batch", {}, "Job")};
  EXPECT_EQ(removed(), Marks{"batch"});
  EXPECT_THAT(step().unrecorded, testing::ElementsAre(pods.data()));
  task.displaced->push_back({pods[0].owner()});
  EXPECT_EQ(removed(), (Marks{"web", "batch"}));
}

TEST(EvictionPacer, AsksABudgetOnlyForWhatItAllows) {
  Pod web = pod("web");
  web.ready_since = kNoon;
  PodBudgets budgets;
  budgets.put({.id = {"default", "b"}, .pod_selector = Term(), .version = 1});
  EvictionPacer pacer;
  const auto admitted = [&](Duration from, Duration to) {
    int count = 0;
    for (Duration after = from; after < to; after += 10ms)
      count += pacer.admit(web, &budgets, kNoon + after) ? 0 : 1;
    return count;
  };
  EXPECT_EQ(admitted(0s, 55s), 5);
  budgets.put({.id = {"default", "b"}, .pod_selector = Term(), .allowed = 3, .version = 2});
  EXPECT_EQ(admitted(55s, 56s), 3);
}

TEST_F(Drain, WaitsForATerminatingPodUntilItsGraceIsOver) {
  pods = {pod("web"), pod("own")};
  pods[0].deleted_by = kNoon + 30s;
  EXPECT_EQ(removed(), Marks{});
  EXPECT_EQ(step().wake_at, kNoon + 30s);
  EXPECT_EQ(removed(30s), Marks{"own"});
}

TEST_F(Drain, NeverForcesABlockedPodWithoutADeadline) {
  pods = {pod("web")};
  attempts["web"] = {Attempt::State::kOverBudget, kNoon, 1, "budget b"};
  EXPECT_EQ(removed(), Marks{});
  EXPECT_EQ(removed(24h), Marks{"web"});
  EXPECT_THAT(step().blocked, testing::HasSubstr("default/web: budget b"));
}

TEST_F(Drain, GivesABlockedPodItsWholeGraceBeforeTheDeadline) {
  make_urgent(120s);
  pods = {pod("web")};
  attempts["web"] = {Attempt::State::kOverBudget, kNoon + 89s, 9, "budget b"};
  EXPECT_EQ(step(89s).wake_at, kNoon + 90s);
  EXPECT_EQ(removed(90s + 20ms), Marks{"web forced"});
}

TEST_F(Drain, CutsGraceAndLeavesDaemonSetsUpToAThirdOfTheTime) {
  make_urgent(60s);
  pods = {pod("slow"), pod("daemon", {}, "DaemonSet")};
  pods[0].grace = 600s;
  EXPECT_EQ(removed(), Marks{"slow in 40s"});
  pods[1].grace = 5s;
  EXPECT_EQ(removed(), Marks{"slow in 55s"});
  EXPECT_EQ(removed(90s), Marks{"slow in 1s"});
  pods[0].deleted_by = kNoon + 600s;
  EXPECT_FALSE(step(54s).finished);
  EXPECT_TRUE(step(55s).finished);
  EXPECT_FALSE(step(55s).left_pods);
}

}  // namespace
}  // namespace nodemark::builders
