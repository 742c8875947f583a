// A question to the API server whose answer holds for a moment, and that many may ask at once.
#pragma once

#include <functional>
#include <map>

#include "base/async.h"
#include "model/atom.h"

namespace nodemark {

class Recheck {
 public:
  explicit Recheck(std::function<Task<bool>(Atom key)> ask) : ask_(std::move(ask)) {}

  Task<bool> operator()(Atom key);

 private:
  struct Answer {
    enum class State : std::uint8_t { kNo, kAsking, kYes };
    State state = State::kNo;
    SteadyTime expires;
  };

  std::function<Task<bool>(Atom)> ask_;
  std::map<Atom, Answer> answers_;
  Signal answered_;
};

}  // namespace nodemark
