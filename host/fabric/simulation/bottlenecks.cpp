#include "fabric/simulation/bottlenecks.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace rocelab::fabric {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

}  // namespace

void Bottlenecks::add(std::uint32_t flow, std::vector<Use> route, double bytes) {
  Link busiest = route.front().link;
  for (const auto& [link, share] : route) {
    Group& group = groups_[link];
    if (group.crossing.size() > 2 * std::size_t{group.present} + 8)
      std::erase_if(group.crossing,
                    [&](const auto& old) { return flows_[old.first].life != old.second; });
    group.crossing.emplace_back(flow, flows_[flow].life);
    ++group.present;
    group.weight += share;
    if (!std::exchange(group.listed, true)) busy_.push_back(link);
    if (group.weight * groups_[busiest].capacity >
        groups_[busiest].weight * group.capacity * (1 + 1e-9))
      busiest = link;
  }
  flows_[flow].route = std::move(route);
  if (groups_[busiest].members.empty()) order_.push_back(busiest);
  join(flow, busiest, bytes);
}

Bottlenecks::Removed Bottlenecks::remove(std::uint32_t flow) {
  ++flows_[flow].life;
  for (const auto& [link, share] : flows_[flow].route) {
    Group& group = groups_[link];
    group.weight = --group.present == 0 ? 0 : group.weight - share;
  }
  return {std::exchange(flows_[flow].route, {}), std::max(leave(flow), 0.0)};
}

std::vector<std::uint32_t> Bottlenecks::flows_on(Link link) const {
  std::vector<std::uint32_t> flows;
  for (const auto& [flow, life] : groups_[link].crossing) {
    if (flows_[flow].life == life) flows.push_back(flow);
  }
  return flows;
}

std::vector<double> Bottlenecks::fastest_rates() const {
  std::vector<double> rates(groups_.size());
  for (const Link link : order_) {
    for (const Crossing& crossing : groups_[link].crossings)
      rates[crossing.link] = std::max(rates[crossing.link], groups_[link].rate);
  }
  return rates;
}

void Bottlenecks::join(std::uint32_t flow, Link link, double bytes) {
  Group& group = groups_[link];
  if (group.members.empty()) group.clock = 0;
  flows_[flow].owner = link;
  flows_[flow].place = static_cast<std::uint32_t>(group.members.size());
  flows_[flow].end = group.clock + bytes;
  group.members.push_back(flow);
  group.stale = true;
}

double Bottlenecks::leave(std::uint32_t flow) {
  Flow& old = flows_[flow];
  Group& group = groups_[std::exchange(old.owner, nowhere)];
  if (const std::uint32_t last = group.members.back(); last != flow) {
    group.members[old.place] = last;
    flows_[last].place = old.place;
  }
  group.members.pop_back();
  group.stale = true;
  return old.end - group.clock;
}

void Bottlenecks::refresh(Group& group) {
  group.stale = false;
  group.first_end = endless;
  group.crossings.clear();
  for (const std::uint32_t flow : group.members) {
    group.first_end = std::min(group.first_end, flows_[flow].end);
    for (const auto& [link, share] : flows_[flow].route) {
      if (tally_[link] == 0) {
        group.crossings.push_back({link});
        tally_[link] = static_cast<std::uint32_t>(group.crossings.size());
      }
      Crossing& crossing = group.crossings[tally_[link] - 1];
      ++crossing.flows;
      crossing.weight += share;
    }
  }
  for (const Crossing& crossing : group.crossings) tally_[crossing.link] = 0;
}

Link Bottlenecks::fuller_than(Link link) {
  Group& group = groups_[link];
  if (group.stale) refresh(group);
  // Rounding must not make two equal links each fuller than the other.
  double least = shares_[link].left / shares_[link].weight * (1 - 1e-11);
  Link fullest = nowhere;
  for (const Crossing& crossing : group.crossings) {
    if (const Share& share = shares_[crossing.link]; share.left < least * share.weight) {
      least = share.left / share.weight;
      fullest = crossing.link;
    }
  }
  return fullest;
}

void Bottlenecks::take_rising_flows(Link link) {
  for (const auto& [flow, life] : groups_[link].crossing) {
    const Link owner = flows_[flow].owner;
    if (flows_[flow].life == life && owner != link && !groups_[owner].settled)
      join(flow, link, leave(flow));
  }
}

void Bottlenecks::settle(Link link) {
  Group& group = groups_[link];
  const double rate = group.rate = shares_[link].left / shares_[link].weight;
  group.settled = true;
  order_.push_back(link);
  for (const auto& [other, flows, weight] : group.crossings) {
    Share& share = shares_[other];
    share.flows -= flows;
    // What rounding leaves must not make a link look full to a flow that barely touches it.
    share.weight = std::max(share.weight - weight, 1e-30);
    share.left = std::max(share.left - weight * rate, share.weight * rate);
  }
}

double Bottlenecks::share() {
  std::erase_if(busy_, [&](Link link) {
    Group& group = groups_[link];
    shares_[link] = {group.capacity, std::max(group.weight, 1e-30), group.present};
    group.settled = false;
    group.listed = group.present > 0;
    return !group.listed;
  });
  std::swap(order_, last_order_);
  order_.clear();
  // A link that takes flows and is then left for a fuller one joins the end of this list.
  for (std::size_t next = 0; next < last_order_.size(); ++next) {
    const Link first = last_order_[next];
    for (Link link = first; !groups_[first].settled && !groups_[first].members.empty();) {
      if (const Link fuller = fuller_than(link); fuller != nowhere) {
        link = fuller;
      } else if (shares_[link].flows > groups_[link].members.size()) {
        take_rising_flows(link);
        last_order_.push_back(link);
      } else {
        settle(std::exchange(link, first));
      }
    }
  }
  double soonest = endless;
  for (const Link link : order_) {
    const Group& group = groups_[link];
    soonest = std::min(soonest, (group.first_end - group.clock) / group.rate);
  }
  return std::max(soonest, 0.0);
}

const std::vector<std::uint32_t>& Bottlenecks::advance(double time) {
  ended_.clear();
  for (const Link link : order_) {
    Group& group = groups_[link];
    group.clock += group.rate * time;
    // Rounding must not part flows that end together.
    const double limit = group.clock * (1 + 1e-11);
    if (group.first_end > limit) continue;
    std::ranges::copy_if(group.members, std::back_inserter(ended_),
                         [&](std::uint32_t flow) { return flows_[flow].end <= limit; });
  }
  return ended_;
}

}  // namespace rocelab::fabric
