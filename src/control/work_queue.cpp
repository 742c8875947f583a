#include "control/work_queue.h"

#include <algorithm>

namespace nodemark {

void WorkQueue::enter(const Atom& name, Lane lane) {
  lanes_.at(std::size_t(lane)).push_back(name);
  ++waiting_.at(std::size_t(lane));
}

void WorkQueue::add(const Atom& name, Lane lane) {
  State& state = states_[name];
  if (state.lane && *state.lane <= lane) return;
  if (!state.taken) {
    if (state.lane) --waiting_.at(std::size_t(*state.lane));
    enter(name, lane);
  }
  state.lane = lane;
}

std::optional<Atom> WorkQueue::take(Lane worst) {
  for (std::size_t index = 0; index <= std::size_t(worst); ++index) {
    for (std::deque<Atom>& lane = lanes_.at(index); !lane.empty();) {
      Atom name = std::move(lane.front());
      lane.pop_front();
      const auto found = states_.find(name);
      if (found == states_.end() || found->second.taken || found->second.lane != Lane(index))
        continue;
      found->second = {.taken = true};
      --waiting_.at(index);
      return name;
    }
  }
  return std::nullopt;
}

void WorkQueue::done(const Atom& name) {
  State& state = states_.at(name);
  state.taken = false;
  if (state.lane) {
    enter(name, *state.lane);
  } else {
    states_.erase(name);
  }
}

std::chrono::nanoseconds rest_after_write(std::chrono::nanoseconds latency, const WorkQueue& queue,
                                          bool evicting) {
  constexpr std::chrono::nanoseconds kLongestRest = 3ms;
  const bool pressed = evicting || queue.waiting(Lane::kUrgent) + queue.waiting(Lane::kPrompt) > 0;
  return queue.backlogged() && !pressed ? std::min(latency / 4, kLongestRest) : 0ns;
}

}  // namespace nodemark
