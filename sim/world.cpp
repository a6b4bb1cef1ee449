#include "sim/world.hpp"

#include <algorithm>

namespace rocelab::sim {

void World::advance(Time limit) {
  const auto next_edge = [&] { return clocked_ != nullptr ? clocked_->next_edge() : end_of_time; };
  Time edge_time = next_edge();
  if (real_time_ != nullptr) {
    const Time wanted = std::min({limit, next_action(), edge_time});
    if (wanted > received_until_) {
      received_until_ = real_time_->wait_until(wanted);
      edge_time = next_edge();
    }
    limit = std::min(limit, received_until_);
  }

  const Time action_time = next_action();
  now_ = std::max(now_, std::min({limit, action_time, edge_time}));
  if (action_time <= now_) {
    run_next_action();
  } else if (edge_time <= now_) {
    clocked_->run_edge();
  }
}

}  // namespace rocelab::sim
