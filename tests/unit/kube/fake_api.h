// An API server played by the test, for the faults that a real one cannot be made to show.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kube/api.h"

namespace nodemark::kube {

inline tl::unexpected<Failure> refused(int code, std::string message = "injected") {
  return tl::unexpected(Failure{.code = code, .message = std::move(message)});
}

// What a stream has yet to deliver. An empty piece is its clean end.
struct Feed {
  std::deque<Result<std::string>> pieces;
  Signal arrived;
  Duration patience{};  // The silence that the reader last allowed.
  bool closed = false;

  void send(Result<std::string> piece) {
    pieces.push_back(std::move(piece));
    arrived.notify_all();
  }
};

class FakeStream : public net::Stream {
 public:
  explicit FakeStream(std::shared_ptr<Feed> feed) : feed_(std::move(feed)) {}
  const net::Response& head() const override { return head_; }

  Task<Result<std::string_view>> read(Duration silence) override {
    feed_->patience = silence;
    while (feed_->pieces.empty()) co_await feed_->arrived.wait();
    piece_ = std::move(feed_->pieces.front());
    feed_->pieces.pop_front();
    if (!piece_) co_return pass_on(piece_);
    co_return std::string_view(*piece_);
  }

  void close() override {
    feed_->closed = true;
    feed_->send(fail("closed"));
  }

 private:
  std::shared_ptr<Feed> feed_;
  net::Response head_;
  Result<std::string> piece_;
};

struct FakeApi : Api {
  std::function<Reply<std::string>(const Call&)> answer;
  std::deque<Failure> open_failures;
  bool ends_at_once = false;
  bool hangs = false;  // Calls wait, whatever their timeout, until it is false again.
  std::vector<Call> calls, opens;
  std::vector<std::shared_ptr<Feed>> feeds;
  std::string ns = "default";

  Task<Reply<std::string>> call(Call call) override {
    calls.push_back(call);
    while (hangs) co_await sleep_for(1ms);
    co_return answer(call);
  }

  Task<Reply<std::unique_ptr<net::Stream>>> open(Call call) override {
    opens.push_back(call);
    if (open_failures.empty()) {
      feeds.push_back(std::make_shared<Feed>());
      if (ends_at_once) feeds.back()->send("");
      co_return std::make_unique<FakeStream>(feeds.back());
    }
    const Failure failure = open_failures.front();
    open_failures.pop_front();
    co_return tl::unexpected(failure);
  }

  const std::string& default_namespace() const override { return ns; }
};

inline Task<int> poll_until(const std::function<bool()>& condition, Duration limit) {
  for (const SteadyTime end = steady_now() + limit; !condition(); co_await sleep_for(1ms)) {
    if (steady_now() > end) co_return 0;
  }
  co_return 1;
}

// Runs the event loop until the condition holds; false if it never does.
inline bool eventually(const std::function<bool()>& condition, Duration limit = 30s) {
  return run(poll_until(condition, limit)) == 1;
}

template <typename T>
Task<int> store_result(Task<T> task, T& result) {
  result = co_await std::move(task);
  co_return 0;
}

inline Task<int> await_only(Task<> task) {
  co_await std::move(task);
  co_return 0;
}

template <typename T>
T finish(Task<T> task) {
  T result;
  run(store_result(std::move(task), result));
  return result;
}

inline void finish(Task<> task) { run(await_only(std::move(task))); }

}  // namespace nodemark::kube
