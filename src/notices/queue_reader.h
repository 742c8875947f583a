// The controller's receiver: takes messages from the SQS queue, and deletes each once the nodes
// that it is about carry it.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "cloud/aws/account.h"
#include "cloud/aws/messages.h"
#include "notices/tracker.h"

namespace nodemark {

// It must outlive the event loop's run.
class QueueReader {
 public:
  QueueReader(Reconciler& reconciler, NoticeTracker& tracker, NoticeReporter& reporter,
              cloud::aws::Account& account, const QueueSettings& settings);

  // Keeps nth_tagged_nodes and nth_tagged_instances up to date.
  Task<> count_tagged();

 private:
  // What becomes of a message. It is deleted, unless it is to be tried again.
  enum class Verdict : std::uint8_t {
    kRetry,
    kStored,
    kHarmless,
    kLaunch,
    kNoNode,
    kUnmanaged,
    kMalformed
  };

  // The latest of each.
  struct Starts {
    std::optional<Time> running, launched;
  };

  Task<> receive();
  Task<> consume(cloud::aws::Delivery delivery);
  Task<Verdict> act_on(const cloud::aws::Message& message, const std::string& instance);
  Task<Verdict> act_on_launch(const Notice& launch, const LifecycleHook& hook,
                              const std::string& instance);
  Task<bool> tell_node(Atom node, const std::string& instance, std::optional<Notice> notice);
  // Absent if the instance is ours to act on.
  Task<std::optional<Verdict>> check_tag(const std::string& instance);
  Task<bool> complete(const LifecycleHook& hook, const std::string& instance);
  const Node* node_of(const std::string& instance);

  Reconciler& reconciler_;
  NoticeTracker& tracker_;
  NoticeReporter& reporter_;
  cloud::aws::Account& account_;
  const QueueSettings& settings_;
  // The messages in hand, by id. Only the handle of the latest delivery is sure to delete one.
  std::unordered_map<std::string, std::string> handles_;
  std::unordered_map<std::string, Atom> nodes_;  // By instance. May be behind.
  SteadyTime indexed_;
  // By instance. The queue may bring the notice that a start has outdated after that start.
  std::unordered_map<std::string, Starts> starts_;
};

}  // namespace nodemark
