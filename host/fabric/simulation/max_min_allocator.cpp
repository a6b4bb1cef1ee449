#include "fabric/simulation/max_min_allocator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rocelab::fabric {

void MaxMinAllocator::add(std::uint32_t flow, std::vector<LinkShare> route, double bytes) {
  // Guess that the most heavily loaded link is the bottleneck. `allocate` corrects a wrong guess.
  Link busiest = route.front().link;
  for (const auto& [link, share] : route) {
    LinkState& state = links_[link];
    // Purge the removed flows once they outnumber the live ones.
    if (state.all_flows.size() > 2 * std::size_t{state.flow_count} + 8)
      std::erase_if(state.all_flows, [&](const auto& entry) {
        return flows_[entry.first].generation != entry.second;
      });
    state.all_flows.emplace_back(flow, flows_[flow].generation);
    ++state.flow_count;
    state.weight += share;
    if (!std::exchange(state.is_active, true)) active_links_.push_back(link);
    if (state.weight * links_[busiest].capacity >
        links_[busiest].weight * state.capacity * (1 + 1e-9))
      busiest = link;
  }
  flows_[flow].route = std::move(route);
  if (links_[busiest].members.empty()) settle_order_.push_back(busiest);
  join(flow, busiest, bytes);
}

MaxMinAllocator::Removed MaxMinAllocator::remove(std::uint32_t flow) {
  ++flows_[flow].generation;
  for (const auto& [link, share] : flows_[flow].route) {
    LinkState& state = links_[link];
    state.weight = --state.flow_count == 0 ? 0 : state.weight - share;
  }
  return {std::exchange(flows_[flow].route, {}), std::max(leave(flow), 0.0)};
}

std::vector<std::uint32_t> MaxMinAllocator::flows_on(Link link) const {
  std::vector<std::uint32_t> flows;
  for (const auto& [flow, generation] : links_[link].all_flows) {
    if (flows_[flow].generation == generation) flows.push_back(flow);
  }
  return flows;
}

std::vector<double> MaxMinAllocator::fastest_rates() const {
  std::vector<double> rates(links_.size());
  for (const Link link : settle_order_) {
    for (const Crossing& crossing : links_[link].crossings)
      rates[crossing.link] = std::max(rates[crossing.link], links_[link].rate);
  }
  return rates;
}

void MaxMinAllocator::join(std::uint32_t flow, Link link, double bytes) {
  LinkState& state = links_[link];
  if (state.members.empty()) state.bytes_served = 0;
  flows_[flow].bottleneck = link;
  flows_[flow].member_index = static_cast<std::uint32_t>(state.members.size());
  flows_[flow].end = state.bytes_served + bytes;
  state.members.push_back(flow);
  state.is_stale = true;
}

double MaxMinAllocator::leave(std::uint32_t flow) {
  Flow& entry = flows_[flow];
  LinkState& state = links_[std::exchange(entry.bottleneck, no_link)];
  if (const std::uint32_t last = state.members.back(); last != flow) {
    state.members[entry.member_index] = last;
    flows_[last].member_index = entry.member_index;
  }
  state.members.pop_back();
  state.is_stale = true;
  return entry.end - state.bytes_served;
}

void MaxMinAllocator::refresh(LinkState& state) {
  state.is_stale = false;
  state.first_end = HUGE_VAL;
  state.crossings.clear();
  for (const std::uint32_t flow : state.members) {
    state.first_end = std::min(state.first_end, flows_[flow].end);
    for (const auto& [link, share] : flows_[flow].route) {
      if (crossing_index_[link] == 0) {
        state.crossings.push_back({link});
        crossing_index_[link] = static_cast<std::uint32_t>(state.crossings.size());
      }
      Crossing& crossing = state.crossings[crossing_index_[link] - 1];
      ++crossing.flows;
      crossing.weight += share;
    }
  }
  for (const Crossing& crossing : state.crossings) crossing_index_[crossing.link] = 0;
}

Link MaxMinAllocator::tighter_than(Link link) {
  LinkState& state = links_[link];
  if (state.is_stale) refresh(state);
  // The margin stops rounding errors from making each of two equal links look tighter than the
  // other.
  double lowest_rate = residuals_[link].remaining / residuals_[link].weight * (1 - 1e-11);
  Link tightest = no_link;
  for (const Crossing& crossing : state.crossings) {
    const Residual& residual = residuals_[crossing.link];
    if (residual.remaining < lowest_rate * residual.weight) {
      lowest_rate = residual.remaining / residual.weight;
      tightest = crossing.link;
    }
  }
  return tightest;
}

void MaxMinAllocator::adopt_unsettled_flows(Link link) {
  for (const auto& [flow, generation] : links_[link].all_flows) {
    const Link bottleneck = flows_[flow].bottleneck;
    if (flows_[flow].generation == generation && bottleneck != link &&
        !links_[bottleneck].is_settled)
      join(flow, link, leave(flow));
  }
}

void MaxMinAllocator::settle(Link link) {
  LinkState& state = links_[link];
  const double rate = state.rate = residuals_[link].remaining / residuals_[link].weight;
  state.is_settled = true;
  settle_order_.push_back(link);
  for (const auto& [other, flows, weight] : state.crossings) {
    Residual& residual = residuals_[other];
    residual.flows -= flows;
    // Clamp, so that rounding errors cannot make a link look full to a flow with a tiny share on
    // it.
    residual.weight = std::max(residual.weight - weight, 1e-30);
    residual.remaining = std::max(residual.remaining - weight * rate, residual.weight * rate);
  }
}

double MaxMinAllocator::allocate() {
  std::erase_if(active_links_, [&](Link link) {
    LinkState& state = links_[link];
    residuals_[link] = {state.capacity, std::max(state.weight, 1e-30), state.flow_count};
    state.is_settled = false;
    state.is_active = state.flow_count > 0;
    return !state.is_active;
  });
  std::swap(settle_order_, previous_order_);
  settle_order_.clear();
  // Settle the links in the previous order. From each `origin`, walk to ever tighter links, which
  // offer a lower rate. The link at the end adopts the flows on it that have no rate yet, and is
  // settled. Then walk from `origin` again, until it is settled or has no members. A link that
  // adopts flows is appended to the list, so that it is settled even if the walk moves on.
  for (std::size_t next = 0; next < previous_order_.size(); ++next) {
    const Link origin = previous_order_[next];
    for (Link link = origin; !links_[origin].is_settled && !links_[origin].members.empty();) {
      if (const Link tighter = tighter_than(link); tighter != no_link) {
        link = tighter;
      } else if (residuals_[link].flows > links_[link].members.size()) {
        adopt_unsettled_flows(link);
        previous_order_.push_back(link);
      } else {
        settle(std::exchange(link, origin));
      }
    }
  }
  double time_to_first_finish = HUGE_VAL;
  for (const Link link : settle_order_) {
    const LinkState& state = links_[link];
    time_to_first_finish =
        std::min(time_to_first_finish, (state.first_end - state.bytes_served) / state.rate);
  }
  return std::max(time_to_first_finish, 0.0);
}

const std::vector<std::uint32_t>& MaxMinAllocator::advance(double time) {
  finished_flows_.clear();
  for (const Link link : settle_order_) {
    LinkState& state = links_[link];
    state.bytes_served += state.rate * time;
    // The margin lets flows that should finish together do so despite rounding errors.
    const double limit = state.bytes_served * (1 + 1e-11);
    if (state.first_end > limit) continue;
    std::ranges::copy_if(state.members, std::back_inserter(finished_flows_),
                         [&](std::uint32_t flow) { return flows_[flow].end <= limit; });
  }
  return finished_flows_;
}

}  // namespace rocelab::fabric
