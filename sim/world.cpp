#include "sim/world.hpp"

#include <algorithm>

namespace rocelab::sim {

void World::advance(Time limit) {
  const auto next_edge = [&] { return clocked_ != nullptr ? clocked_->next_edge() : end_of_time; };
  Time edge = next_edge();
  if (outside_ != nullptr) {
    const Time wanted = std::min({limit, next_action(), edge});
    if (wanted > outside_known_until_) {
      outside_known_until_ = outside_->wait_until(wanted);
      edge = next_edge();
    }
    limit = std::min(limit, outside_known_until_);
  }

  const Time action = next_action();
  now_ = std::max(now_, std::min({limit, action, edge}));
  if (action <= now_) {
    run_next_action();
  } else if (edge <= now_) {
    clocked_->run_edge();
  }
}

}  // namespace rocelab::sim
