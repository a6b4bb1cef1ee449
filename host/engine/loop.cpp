#include "engine/loop.hpp"

#include <algorithm>

#include "common/interrupt.hpp"

namespace rocelab {

bool Loop::run_until(const std::function<bool()>& done, Time deadline) {
  for (;;) {
    throw_if_interrupted();
    while (next_action() <= now()) run_next_action();
    pollers_.notify();
    if (done()) return true;
    if (now() >= deadline) return false;
    if (next_action() > now()) source_.advance(std::min(next_action(), deadline));
  }
}

void Loop::run_until(Time deadline) {
  run_until([] { return false; }, deadline);
}

}  // namespace rocelab
