#include "control/rules/budget_cache.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "control/rules/stored_rules.h"

namespace nodemark {
namespace {

// The server checks permissions first, so a refusal does not tell whether the CRD is there. Anyone
// may ask what it serves.
Task<bool> is_missing_crd(kube::Api& api, int code) {
  if (code != 403) co_return code == 404;
  const kube::Call call{.path = cat("/apis/", kNodeBudget.api_version())};
  const kube::Reply<std::string> served = co_await api.call(call);
  if (!served) co_return served.error().code == 404;
  const json::value list = parse_json(*served).value_or(nullptr);
  const JsonView resources = JsonView(list)["resources"];
  co_return resources&& std::ranges::none_of(
      resources.items(), [](JsonView one) { return one["name"].text() == kNodeBudget.plural; });
}

}  // namespace

StoredBudget StoredBudget::read(JsonView object) {
  const JsonView metadata = object["metadata"], status = object["status"];
  StoredBudget stored{metadata["uid"].text(), metadata["generation"].integer().value_or(0),
                      compile_budget(object)};
  stored.compiled.budget.name = metadata["name"].text();
  if (status) stored.status = *status.value();
  return stored;
}

NodeBudgets budgets_of(const StoredBudgets& stored) {
  NodeBudgets budgets;
  for (const auto& [name, one] : stored) {
    if (one.compiled.problems.empty()) {
      budgets.readable.push_back(one.compiled.budget);
    } else {
      budgets.unreadable = cat("correct or delete NodeBudget ", name, ": ",
                               to_string(one.compiled.problems.front()));
    }
  }
  return budgets;
}

Task<kube::Reply<StoredBudgets>> list_stored_budgets(kube::Api& api, bool urgent) {
  StoredBudgets stored;
  const std::function<void()> restart = [&] { stored.clear(); };
  const kube::ObjectHandler each = [&](std::string_view text) {
    return parse_json(text).map([&](const json::value& object) {
      stored[JsonView(object)["metadata"]["name"].text()] = StoredBudget::read(object);
    });
  };
  kube::Collection collection = rule_collection(kNodeBudget);
  collection.urgent = urgent;
  const kube::Reply<std::string> listed = co_await kube::list(api, collection, each, restart);
  if (listed) co_return stored;
  const bool missing = co_await is_missing_crd(api, listed.error().code);
  if (!missing) co_return pass_on(listed);
  co_return StoredBudgets();
}

BudgetCache::BudgetCache(kube::Api& api, std::function<void(bool)> changed)
    : api_(api),
      changed_(std::move(changed)),
      recheck_([this](const Atom&) { return is_as_listed(); }),
      informer_(
          api, rule_collection(kNodeBudget),
          {.put = kube::from_json(std::bind_front(&BudgetCache::put, this)),
           .erase =
               [this](const Atom& name) {
                 stored_.erase(name);
                 if (state_ == State::kFollowed) publish(state_);
               },
           .listed = [this] { publish(State::kFollowed); },
           .failed = [this](const kube::Failure& failure) { spawn(note_failure(failure)); }}) {}

Result<Atom> BudgetCache::put(kube::Informer::Event event, JsonView object) {
  const Atom name = object["metadata"]["name"].text();
  if (event == kube::Informer::Event::kDeleted) return name;
  stored_[name] = StoredBudget::read(object);
  if (event != kube::Informer::Event::kListed) publish(State::kFollowed);
  return name;
}

Task<> BudgetCache::note_failure(kube::Failure failure) {
  const bool missing = co_await is_missing_crd(api_, failure.code);
  if (informer_.current()) co_return;
  if (missing) {
    stored_.clear();
    publish(State::kNotServed);
  } else if (state_ != State::kFollowed || failure.code == 403) {
    // A passing failure of the watch only leaves the cache in doubt for a while.
    if (state_ != State::kNotServed || failure.code != 0)
      publish(State::kUnreadable, failure.message);
  }
}

void BudgetCache::publish(State state, const std::string& trouble) {
  NodeBudgets budgets = budgets_of(stored_);
  if (!trouble.empty()) budgets.unreadable = trouble;
  const bool changed = std::exchange(state_, state) == State::kUnasked || budgets != budgets_;
  if (!budgets.unreadable.empty() && budgets.unreadable != budgets_.unreadable) {
    log::warn("a NodeBudget cannot be read, so nothing more is disrupted",
              {{"error", budgets.unreadable}});
  }
  budgets_ = std::move(budgets);
  if (changed || state == State::kFollowed) changed_(changed);
}

Task<bool> BudgetCache::is_as_listed() {
  if (state_ != State::kFollowed) co_return answered();
  const kube::Reply<StoredBudgets> fresh = co_await list_stored_budgets(api_, true);
  if (!fresh) co_return false;
  if (budgets_of(*fresh) == budgets_) co_return true;
  informer_.relist();
  co_return false;
}

}  // namespace nodemark
