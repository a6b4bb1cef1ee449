#include "sim/tap.hpp"

namespace rocelab::sim {

Tap::Tap(Cable::End& end, Sink sink) : end_(end), sink_(std::move(sink)) {
  end.watch([this](const std::shared_ptr<const WireFrame>& frame, Time first_bit) {
    flush();
    unreported_.emplace(first_bit, frame);
  });
}

Tap::~Tap() {
  std::erase_if(unreported_, [](const auto& entry) { return !entry.second->whole; });
  flush();
  end_.watch({});
}

void Tap::flush() {
  while (!unreported_.empty()) {
    const auto& [first_bit, frame] = *unreported_.begin();
    if (first_bit > end_.world().now() || !frame->whole) return;
    sink_(first_bit, frame->bytes);
    unreported_.erase(unreported_.begin());
  }
}

}  // namespace rocelab::sim
