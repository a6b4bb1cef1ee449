#include "fabric/bottlenecks.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace rocelab::fabric {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

}  // namespace

void Bottlenecks::add(std::uint32_t flow, double work) {
  Link busiest = nowhere;
  paths_.for_each_link(flow, [&](Link link) {
    Group& group = groups_[link];
    if (group.crossing.size() > 2 * std::size_t{group.present} + 8)
      std::erase_if(group.crossing,
                    [&](std::uint32_t other) { return flows_[other].owner == nowhere; });
    group.crossing.push_back(flow);
    ++group.present;
    if (!std::exchange(group.listed, true)) busy_.push_back(link);
    if (busiest == nowhere || group.present > groups_[busiest].present) busiest = link;
  });
  if (groups_[busiest].members.empty()) order_.push_back(busiest);
  join(flow, busiest, work);
}

void Bottlenecks::join(std::uint32_t flow, Link link, double work) {
  Group& group = groups_[link];
  if (group.members.empty()) group.clock = 0;
  flows_[flow] = {link, static_cast<std::uint32_t>(group.members.size()), group.clock + work};
  group.members.push_back(flow);
  group.stale = true;
}

double Bottlenecks::leave(std::uint32_t flow) {
  const Flow old = std::exchange(flows_[flow], {});
  Group& group = groups_[old.owner];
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
  group.first_end = never;
  group.crossings.clear();
  for (const std::uint32_t flow : group.members) {
    group.first_end = std::min(group.first_end, flows_[flow].end);
    paths_.for_each_link(flow, [&](Link link) {
      if (tally_[link]++ == 0) group.crossings.emplace_back(link, 0);
    });
  }
  for (auto& [link, count] : group.crossings) count = std::exchange(tally_[link], 0);
}

Link Bottlenecks::fuller_than(Link link) {
  Group& group = groups_[link];
  if (group.stale) refresh(group);
  // Rounding must not make two equal links each fuller than the other.
  double least = shares_[link].left / shares_[link].rising * (1 - 1e-11);
  Link fullest = nowhere;
  for (const auto& [other, count] : group.crossings) {
    if (const Share& share = shares_[other]; share.left < least * share.rising) {
      least = share.left / share.rising;
      fullest = other;
    }
  }
  return fullest;
}

void Bottlenecks::take_rising_flows(Link link) {
  for (const std::uint32_t flow : groups_[link].crossing) {
    const Link owner = flows_[flow].owner;
    if (owner != nowhere && owner != link && !groups_[owner].settled) join(flow, link, leave(flow));
  }
}

void Bottlenecks::settle(Link link) {
  Group& group = groups_[link];
  const double rate = group.rate = shares_[link].left / shares_[link].rising;
  group.settled = true;
  order_.push_back(link);
  for (const auto& [other, count] : group.crossings) {
    shares_[other].left -= count * rate;
    shares_[other].rising -= count;
  }
}

double Bottlenecks::share() {
  std::erase_if(busy_, [&](Link link) {
    Group& group = groups_[link];
    shares_[link] = {1, static_cast<double>(group.present)};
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
      } else if (shares_[link].rising > static_cast<double>(groups_[link].members.size())) {
        take_rising_flows(link);
        last_order_.push_back(link);
      } else {
        settle(std::exchange(link, first));
      }
    }
  }
  double soonest = never;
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
  for (const std::uint32_t flow : ended_) {
    leave(flow);
    paths_.for_each_link(flow, [&](Link link) { --groups_[link].present; });
  }
  return ended_;
}

}  // namespace rocelab::fabric
