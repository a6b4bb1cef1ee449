#include "sim/tap.hpp"

namespace rocelab::sim {

Tap::Tap(Cable::End& end, Sink sink) : end_(end), sink_(std::move(sink)) {
  end.watch([this](const std::shared_ptr<const Transit>& transit, Time first_bit) {
    flush();
    passing_.emplace(first_bit, transit);
  });
}

Tap::~Tap() {
  std::erase_if(passing_, [](const auto& entry) { return !entry.second->whole; });
  flush();
  end_.watch({});
}

void Tap::flush() {
  while (!passing_.empty()) {
    const auto& [first_bit, transit] = *passing_.begin();
    if (first_bit > end_.world().now() || !transit->whole) return;
    sink_(first_bit, transit->bytes);
    passing_.erase(passing_.begin());
  }
}

}  // namespace rocelab::sim
