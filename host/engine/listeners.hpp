#pragma once

#include <functional>
#include <list>
#include <memory>
#include <utility>

namespace rocelab {

/// A handle that keeps a listener subscribed. Destroying it unsubscribes the listener.
using Subscription = std::shared_ptr<void>;

/// A list of callbacks, which are called in the order of subscription. A callback may add or end
/// subscriptions while it is being called.
template <typename... Args>
class Listeners {
 public:
  using Listener = std::function<void(Args...)>;

  [[nodiscard]] Subscription add(Listener listener) {
    auto shared = std::make_shared<Listener>(std::move(listener));
    listeners_.emplace_back(shared);
    return shared;
  }

  void notify(Args... args) {
    for (auto entry = listeners_.begin(); entry != listeners_.end();) {
      if (const auto listener = entry->lock()) {
        (*listener)(args...);
        ++entry;
      } else {
        entry = listeners_.erase(entry);
      }
    }
  }

 private:
  std::list<std::weak_ptr<Listener>> listeners_;
};

}  // namespace rocelab
