// All that a process does about notices, put together.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "control/notices/hook_keeper.h"
#include "control/notices/metadata_poller.h"
#include "control/notices/peer_brake.h"
#include "control/notices/queue_reader.h"
#include "control/probes.h"

namespace nodemark {

// It must outlive the event loop's run. It does not start before the caller's next co_await, so
// after a failure of `open` the caller must end the run.
class NoticeService {
 public:
  // For the agent of `node`; for the controller if that is empty. Adds its checks to `probes`.
  static Result<std::unique_ptr<NoticeService>> open(NoticeSettings settings, Loop& loop,
                                                     kube::EventRecorder& events, Probes& probes,
                                                     const Atom& node = {});

  NthPorts nth_ports() const;
  // Ends when the metadata service, if there is one, has answered on every topic.
  Task<Result<>> first_answers(Duration timeout);
  Task<> stop();

 private:
  explicit NoticeService(NoticeSettings settings) : settings_(std::move(settings)) {}

  std::vector<std::string> troubles() const;

  const NoticeSettings settings_;
  std::unique_ptr<cloud::aws::Account> account_;
  std::unique_ptr<Herald> herald_;
  std::unique_ptr<Desk> desk_;
  std::unique_ptr<MetadataPoller> poller_;
  std::unique_ptr<PeerBrake> brake_;
  std::unique_ptr<QueueReader> reader_;
  std::unique_ptr<HookKeeper> keeper_;
};

}  // namespace nodemark
