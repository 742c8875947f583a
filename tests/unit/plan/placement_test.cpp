#include "plan/placement.h"

#include "builders.h"

namespace nodemark::builders {
namespace {

struct Placing : testing::Test {
  Placement placement{"NodeRule/a", kNoon, {{{"default", "ReplicaSet", "web"}, 2, 1}}};
  CalmSince calm;

  PlacementStep step(int ready, int unready, Duration after, const Atom& on = "n2") {
    std::vector<Pod> pods(ready + unready, pod("web"));
    for (Pod& each : pods) each.node = on;
    for (Pod& each : std::span(pods).first(ready)) each.ready_since = kNoon;
    return next_placement_step(
        placement, "n1", [&](const Owner&) { return std::optional<std::span<const Pod>>(pods); },
        calm, kNoon + after);
  }
};

TEST_F(Placing, EndsWhenAsManyAreReadyAsBefore) {
  EXPECT_FALSE(step(2, 1, 0s, "n1").placed) << "the evicted pods themselves";
  EXPECT_TRUE(step(2, 5, 0s).placed);
}

TEST_F(Placing, EndsWhenNoMoreAreUnreadyForTwoSeconds) {
  EXPECT_EQ(step(1, 1, 0s).wake_at, kNoon + 2s);
  EXPECT_FALSE(step(1, 2, 1s).placed);
  EXPECT_FALSE(step(1, 1, 2s).placed);
  EXPECT_TRUE(step(1, 1, 4s).placed);
}

TEST_F(Placing, NamesThePodAfterTenMinutes) {
  EXPECT_EQ(step(1, 2, 9min).blocked, "");
  EXPECT_THAT(step(1, 2, 10min).blocked, testing::AllOf(testing::HasSubstr("default/web"),
                                                        testing::HasSubstr("nodemark done n1")));
}

}  // namespace

}  // namespace nodemark::builders
