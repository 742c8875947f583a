#include "kube/collection.h"

#include <algorithm>

#include "net/url.h"

namespace nodemark::kube {
namespace {

// A page is in memory whole, so each is sized by the bytes that the one before took.
constexpr std::size_t kPageBytes = std::size_t{224} << 10U;
constexpr std::size_t kFirstPageItems = 32, kFewestPageItems = 8, kMostPageItems = 500;
constexpr int kMostRestarts = 3;

struct Page {
  std::string version, next;  // `next` is the continue token; empty on the last page.
  std::size_t items = 0, bytes = 0;
  std::size_t remaining = 0;  // Known only in protobuf, and with no selector.
};

Result<Page> read_protobuf_page(std::string_view body, const ObjectHandler& each) {
  const Result<std::string_view> message = wire::unwrap(body);
  if (!message) return pass_on(message);
  return wire::guarded([&]() -> Result<Page> {
    const std::string_view metadata = wire::bytes_of(*message, 1);
    Page page{std::string(wire::bytes_of(metadata, 2)), std::string(wire::bytes_of(metadata, 3))};
    wire::each_field(metadata, [&](const wire::Field& field) {
      if (field.number == 4) page.remaining = std::max<std::int64_t>(field.integer, 0);
    });
    Result<> handled;
    wire::each_field(*message, [&](const wire::Field& field) {
      if (field.number != 2 || !handled) return;
      ++page.items;
      handled = each(field.bytes);
    });
    if (!handled) return pass_on(handled);
    return page;
  });
}

Result<Page> read_json_page(std::string_view body, const ObjectHandler& each) {
  const Result<json::value> parsed = parse_json(body);
  if (!parsed) return pass_on(parsed);
  const JsonView root = *parsed;
  Page page{root["metadata"]["resourceVersion"].string(), root["metadata"]["continue"].string()};
  for (const JsonView item : root["items"].items()) {
    ++page.items;
    if (const Result<> handled = each(json::serialize(*item.value())); !handled) {
      return pass_on(handled);
    }
  }
  return page;
}

// No resourceVersion is sent: with "0" the server ignores the limit and may answer from the past.
Task<Reply<Page>> read_page(Api& api, const Collection& collection, std::size_t limit,
                            const std::string& token, const ObjectHandler& each) {
  const Call call = collection_call(
      collection,
      cat("limit=", limit, token.empty() ? "" : "&continue=", net::percent_encode(token)));
  const Reply<std::string> body = co_await api.call(call);
  if (!body) co_return pass_on(body);
  Result<Page> page = (collection.protobuf ? read_protobuf_page : read_json_page)(*body, each);
  // Some other answer, such as a proxy's, must never pass for an empty list.
  if (page && page->version.empty()) page = fail("the answer has no resourceVersion");
  if (!page) {
    co_return unusable({cat("cannot list ", collection.path, ": ", page.error().message)});
  }
  page->bytes = body->size();
  co_return std::move(*page);
}

}  // namespace

Call collection_call(const Collection& collection, std::string_view query) {
  Call call{.path = cat(collection.path, "?", query),
            .accept = collection.protobuf ? kProtobuf : kJson,
            .options = {collection.urgent}};
  if (!collection.field_selector.empty()) {
    call.path += cat("&fieldSelector=", net::percent_encode(collection.field_selector));
  }
  if (!collection.label_selector.empty()) {
    call.path += cat("&labelSelector=", net::percent_encode(collection.label_selector));
  }
  return call;
}

std::string field_equals(std::string_view field, std::string_view value) {
  std::string selector = cat(field, "=");
  for (const char c : value) {
    if (c == '\\' || c == ',' || c == '=') selector += '\\';
    selector += c;
  }
  return selector;
}

Task<Reply<ListSummary>> glance(Api& api, Collection collection) {
  const ObjectHandler ignore = [](std::string_view) { return Result<>(); };
  const std::string from_the_start;
  const Reply<Page> page = co_await read_page(api, collection, 1, from_the_start, ignore);
  if (!page) co_return pass_on(page);
  co_return ListSummary{page->version, page->items + page->remaining};
}

Task<Reply<std::string>> list(Api& api, Collection collection, const ObjectHandler& each,
                              const std::function<void()>& restart) {
  std::size_t limit = kFirstPageItems;
  std::string token;
  for (int restarts = 0;;) {
    Reply<Page> page = co_await read_page(api, collection, limit, token, each);
    if (!page) {
      const bool forgotten = page.error().code == 410 && !token.empty();
      if (!forgotten || ++restarts > kMostRestarts) co_return pass_on(page);
      token.clear();
      restart();
      continue;
    }
    if (page->next.empty()) co_return page->version;
    token = std::move(page->next);
    if (page->items > 0) {
      limit = std::clamp(kPageBytes * page->items / page->bytes, kFewestPageItems, kMostPageItems);
    }
  }
}

}  // namespace nodemark::kube
