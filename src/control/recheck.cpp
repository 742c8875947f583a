#include "control/recheck.h"

namespace nodemark {

Task<bool> Recheck::operator()(Atom key) {
  using State = Answer::State;
  // Long enough for the evictions of one node to share an answer. A rule that is deleted behind a
  // dead watch can act for this long.
  constexpr Duration kLifetime = 50ms;
  while (answers_[key].state == State::kAsking) co_await answered_.wait();
  if (steady_now() < answers_[key].expires) co_return answers_[key].state == State::kYes;
  std::erase_if(answers_, [](const auto& entry) {
    return entry.second.state != State::kAsking && steady_now() >= entry.second.expires;
  });
  answers_[key].state = State::kAsking;
  const bool yes = co_await ask_(key);
  answers_[key] = {yes ? State::kYes : State::kNo, steady_now() + kLifetime};
  answered_.notify_all();
  co_return yes;
}

}  // namespace nodemark
