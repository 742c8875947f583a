#include "base/async.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <csignal>
#include <thread>

namespace nodemark {
namespace asio = boost::asio;
namespace {

std::chrono::nanoseconds rest_after_turn{};

void rethrow(const std::exception_ptr& exception) {
  if (exception) std::rethrow_exception(exception);
}

struct Batch {
  std::size_t count, running;
  std::size_t next = 0;
  Signal finished;
};

Task<> work_through(Batch& batch, const std::function<Task<>(std::size_t)>& work) {
  while (batch.next < batch.count) co_await work(batch.next++);
  if (--batch.running == 0) batch.finished.notify_all();
}

// No other task may get a turn once `main` has ended, since they refer to its locals. A completion
// handler would come too late: Asio queues it if `main` never had to wait.
Task<> stop_after(Task<int> main, int& result) {
  result = co_await std::move(main);
  event_loop().stop();
}

}  // namespace

asio::io_context& event_loop() {
  // Never destroyed: that would unwind suspended tasks after the objects they refer to are gone.
  static auto* const loop = new asio::io_context(1);
  return *loop;
}

int run(Task<int> main) {
  int result = 1;
  asio::co_spawn(event_loop(), stop_after(std::move(main), result), rethrow);
  event_loop().restart();
  while (event_loop().run_one() > 0) {
    if (rest_after_turn == 0ns) continue;
    event_loop().poll();
    std::this_thread::sleep_for(rest_after_turn);
  }
  return result;
}

void rest_between_turns(std::chrono::nanoseconds rest) { rest_after_turn = rest; }

void spawn(Task<> task) {
  asio::post(event_loop(), [task = std::move(task)]() mutable {
    asio::co_spawn(event_loop(), std::move(task), rethrow);
  });
}

Task<> in_parallel(std::size_t count, std::size_t width,
                   const std::function<Task<>(std::size_t)>& work) {
  Batch batch{.count = count, .running = std::min(count, width)};
  for (std::size_t i = 0; i < batch.running; ++i) spawn(work_through(batch, work));
  while (batch.running > 0) co_await batch.finished.wait();
}

Task<> sleep_for(Duration duration) {
  asio::steady_timer timer(event_loop(), duration);
  co_await timer.async_wait(asio::use_awaitable);
}

Task<> termination_signal() {
  asio::signal_set signals(event_loop(), SIGTERM, SIGINT);
  co_await signals.async_wait(asio::use_awaitable);
}

struct Signal::Waiter {
  asio::steady_timer timer{event_loop()};
  bool notified = false;
};

Signal::Signal() = default;
Signal::~Signal() { notify_all(); }

void Signal::notify_all() {
  while (!waiters_.empty()) notify_one();
}

void Signal::notify_one() {
  if (waiters_.empty()) return;
  waiters_.front()->notified = true;
  waiters_.front()->timer.cancel();
  waiters_.pop_front();
}

Task<> Signal::wait() { return wait_for(Duration::max()); }

Task<> Signal::wait_for(Duration timeout) {
  constexpr Duration kLongest = 10 * 366 * 24h;  // More would overflow the timer.
  const auto waiter = std::make_shared<Waiter>();
  const auto place = waiters_.insert(waiters_.end(), waiter);
  waiter->timer.expires_after(std::clamp(timeout, Duration::zero(), kLongest));
  boost::system::error_code cancelled;
  co_await waiter->timer.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  if (!waiter->notified) waiters_.erase(place);
}

}  // namespace nodemark
