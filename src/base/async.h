// The process's one event loop and the few things that coroutines need of it. All of nodemark runs
// on the thread that calls `run`, so nothing is locked.
//
// g++ 12 can destroy a temporary twice when it is built inside a co_await expression (a braced
// aggregate or a capturing lambda): pass named locals to an awaited call.
#pragma once

// clang-format off
#include <utility>  // Boost 1.81's Asio uses it without including it.
#include <boost/asio/awaitable.hpp>
// clang-format on

#include <functional>
#include <list>
#include <memory>

#include "base/clock.h"

namespace boost::asio {
class io_context;
}

namespace nodemark {

template <typename T = void>
using Task = boost::asio::awaitable<T>;

boost::asio::io_context& event_loop();

// Runs the loop until `main` ends, and returns its result. Other tasks stay where they are.
int run(Task<int> main);

// Has the loop rest this long whenever it runs out of work, so that it wakes to several replies at
// once. Waking, with cold caches, costs as much as the work on a reply. Zero ends the rests.
void rest_between_turns(std::chrono::nanoseconds rest);

// Starts a task on the loop's next turn. What it refers to must live as long as the loop runs.
void spawn(Task<> task);

// Runs `work(0)` to `work(count - 1)`, at most `width` at a time, and waits for them all.
Task<> in_parallel(std::size_t count, std::size_t width,
                   const std::function<Task<>(std::size_t)>& work);

// With no duration, lets everything else that is ready run first.
Task<> sleep_for(Duration duration = {});

// Ends when the process gets SIGTERM or SIGINT.
Task<> termination_signal();

// Wakes the tasks that are waiting at that moment. A waiter checks its own condition in a loop.
class Signal {
 public:
  Signal();
  ~Signal();
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;

  void notify_all();
  void notify_one();

  Task<> wait();
  // Also ends after `timeout`.
  Task<> wait_for(Duration timeout);

 private:
  struct Waiter;
  std::list<std::shared_ptr<Waiter>> waiters_;
};

}  // namespace nodemark
