// What lists, watches and the readers of single objects share.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "kube/watch.h"
#include "kube/wire.h"

namespace nodemark::kube {

// A GET of the collection, with `query` and then its selectors.
Call collection_call(const Collection& collection, std::string_view query);

// "field=value", for a field selector.
std::string field_equals(std::string_view field, std::string_view value);

// What a fresh list would tell, for the price of one object.
struct ListSummary {
  std::string version;
  std::size_t size = 0;  // Only for a whole collection that comes as protobuf.
};
Task<Reply<ListSummary>> glance(Api& api, Collection collection);

// An answer that came but could not be used.
inline tl::unexpected<Failure> unusable(const Error& error) {
  return tl::unexpected(Failure{.message = error.message});
}

// The object in a protobuf answer.
template <typename T>
Reply<T> decode_reply(const Reply<std::string>& body, Result<T> (*decode)(std::string_view)) {
  if (!body) return pass_on(body);
  Result<T> object = wire::unwrap(*body).and_then(decode);
  if (!object) return unusable(object.error());
  return std::move(*object);
}

// The decoded objects that `wanted` accepts; all of them if it is empty.
template <typename T>
Task<Reply<std::vector<T>>> gather(Api& api, Collection collection,
                                   Result<T> (*decode)(std::string_view),
                                   std::function<bool(const T&)> wanted) {
  std::vector<T> objects;
  const ObjectHandler each = [&](std::string_view encoded) -> Result<> {
    Result<T> object = decode(encoded);
    if (!object) return pass_on(object);
    if (!wanted || wanted(*object)) objects.push_back(std::move(*object));
    return {};
  };
  const std::function<void()> restart = [&] { objects.clear(); };
  const Reply<std::string> listed = co_await list(api, collection, each, restart);
  if (!listed) co_return pass_on(listed);
  co_return objects;
}

}  // namespace nodemark::kube
