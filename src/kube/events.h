#pragma once

#include <memory>
#include <string>

#include "kube/api.h"
#include "model/node.h"

namespace nodemark::kube {

// The object that an Event is about.
struct Subject {
  std::string api_version, kind, ns, name, uid;
  static Subject of(const Node& node);
};

struct Event {
  Subject subject;
  bool warning = false;
  std::string reason, message;
  StringMap annotations;
};

// Sends Events in the background, one at a time. It never delays its caller: repeats and floods
// are dropped, and a missing permission is logged once.
class EventRecorder {
 public:
  // `instance` names this process, such as its pod.
  EventRecorder(Api& api, std::string instance);

  void record(Event event);
  // Waits, at most this long, until everything recorded has been sent.
  Task<> flush(Duration timeout);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace nodemark::kube
