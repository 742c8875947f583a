// Lists and watches of one collection. Objects are handed on undecoded, one at a time, so memory
// holds no more than a page.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/async.h"
#include "kube/api.h"

namespace nodemark::kube {

struct Collection {
  std::string path;  // Such as "/api/v1/nodes".
  std::string field_selector, label_selector;
  bool protobuf = true;  // Objects come as bare messages; otherwise as JSON text.
  bool urgent = false;   // See CallOptions.
};

// A failure, such as an object that does not decode, fails the list or restarts the watch.
using ObjectHandler = std::function<Result<>(std::string_view object)>;

// Reads every page of a fresh list and returns its resourceVersion. If the server forgets the list
// midway it starts again, so `restart` must drop what `each` has gathered.
Task<Reply<std::string>> list(Api& api, Collection collection, const ObjectHandler& each,
                              const std::function<void()>& restart);

// Lists, then follows, and lists again whenever it must, until destroyed. It may be destroyed at
// any time, from its own handlers too; none is called after that.
class Watch {
 public:
  enum class Event { kListed, kAdded, kModified, kDeleted };
  struct Handlers {
    std::function<void()> list_begins;
    std::function<Result<>(Event, std::string_view object)> object;
    // The objects listed since `list_begins` are all that exist.
    std::function<void()> list_ends;
    // Before each retry. Optional: without it the failure is logged.
    std::function<void(const Failure&)> failed;
  };

  Watch(Api& api, Collection collection, Handlers handlers);
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  // True from the end of a list for as long as the changes since then keep coming.
  bool current() const;
  // Why it is not current, for /readyz; empty if it is.
  std::string trouble() const;
  // The time since the server was last heard from.
  Duration silence() const;
  // A dead connection looks like a quiet one for a long time. Unless the server has only just been
  // heard from, this lists again, and the watch is not current until that is done.
  void confirm();
  // Lists again in any case, after the list under way if there is one.
  void relist();

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::shared_ptr<std::function<void(Doubt)>> doubter_;
};

}  // namespace nodemark::kube
