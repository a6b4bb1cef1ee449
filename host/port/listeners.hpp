#pragma once

#include <functional>
#include <list>
#include <memory>
#include <utility>

namespace rocelab {

/// Keeps a listener listening for as long as it lives.
using Subscription = std::shared_ptr<void>;

/// Functions that are called in the order in which they were added. Any of them may add or end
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

  void tell(Args... args) {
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
