#pragma once

#include "fabric/routing/route_dag.hpp"

namespace rocelab::fabric {

/// Incremental max-min fair rates for flows that start and finish over time. A flow that is split
/// over several paths keeps its proportions.
///
/// Each flow is a "member" of its bottleneck link. All members of a link have the same rate, so one
/// byte counter tracks the progress of them all. A start or a finish changes the bottleneck of few
/// flows, so the cost of an event depends on the number of links, not of flows.
///
/// To "settle" a link is to fix its members' rate. Water-filling usually settles links in sorted
/// order, but a link can be settled whenever none of its members crosses a link that offers less.
/// The order of the previous event nearly always satisfies that, so it is reused and nothing is
/// sorted.
class MaxMinAllocator {
 public:
  /// Flows are numbered from 0 to `flows` - 1. Rates are in bytes per nanosecond. A link must have
  /// a positive capacity while any flow crosses it.
  MaxMinAllocator(std::size_t flows, std::size_t links)
      : flows_(flows), residuals_(links), links_(links), crossing_index_(links) {}
  void set_capacity(Link link, double capacity) { links_[link].capacity = capacity; }

  /// The route must not be empty, or contain a link twice.
  void add(std::uint32_t flow, std::vector<LinkShare> route, double bytes);
  struct Removed {
    std::vector<LinkShare> route;
    double bytes_left = 0;
  };
  Removed remove(std::uint32_t flow);

  /// Recomputes all rates. Returns the time until the next flow finishes, or infinity if there are
  /// no flows.
  double allocate();
  /// Advances by `time`, which must not exceed the result of `allocate`. Returns the flows that
  /// finish; the caller must remove them next.
  const std::vector<std::uint32_t>& advance(double time);

  bool has(std::uint32_t flow) const { return flows_[flow].bottleneck != no_link; }
  const std::vector<LinkShare>& route_of(std::uint32_t flow) const { return flows_[flow].route; }
  std::vector<std::uint32_t> flows_on(Link link) const;

  /// `rate_of`, `load_on` and `is_full` reflect the last call of `allocate`.
  double rate_of(std::uint32_t flow) const { return links_[flows_[flow].bottleneck].rate; }
  double load_on(Link link) const {
    return links_[link].is_active ? links_[link].capacity - residuals_[link].remaining : 0;
  }
  bool is_full(Link link) const { return load_on(link) > links_[link].capacity * (1 - 1e-9); }
  /// For each link, the rate of its fastest flow.
  std::vector<double> fastest_rates() const;

 private:
  static constexpr Link no_link = ~0U;

  struct Flow {
    std::vector<LinkShare> route;
    Link bottleneck = no_link;
    /// The flow's index in its bottleneck's `members`.
    std::uint32_t member_index = 0;
    /// The value of its bottleneck's `bytes_served` at which the flow finishes.
    double end = 0;
    /// Increases when the flow is removed, which invalidates its entries in `all_flows`.
    std::uint32_t generation = 0;
  };
  /// How a bottleneck's members load one link: how many cross it, and the sum of their shares.
  struct Crossing {
    Link link = 0;
    std::uint32_t flows = 0;
    double weight = 0;
  };
  /// The capacity that a link has left, and the total share and number of its flows with no rate
  /// yet.
  struct Residual {
    double remaining = 0;
    double weight = 0;
    std::uint32_t flows = 0;
  };
  struct LinkState {
    double capacity = 0;
    /// Every flow that crosses the link, with its generation. Removed flows are purged lazily.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> all_flows;
    /// The number of live flows that cross the link.
    std::uint32_t flow_count = 0;
    /// The sum of those flows' shares on the link.
    double weight = 0;
    /// Whether the link is in `active_links_`.
    bool is_active = false;
    /// Whether the current `allocate` has fixed `rate`, the rate of each member.
    bool is_settled = false;

    std::vector<std::uint32_t> members;
    double rate = 0;
    /// The bytes that a flow would have sent if it had been a member since the link last had none.
    double bytes_served = 0;
    /// Set if `first_end` and `crossings` must be recomputed from the members.
    bool is_stale = false;
    /// The lowest Flow::end among the members.
    double first_end = 0;
    std::vector<Crossing> crossings;
  };

  /// Makes `link` the bottleneck of a flow that has `bytes` left to send.
  void join(std::uint32_t flow, Link link, double bytes);
  /// Removes the flow from its bottleneck's members, and returns its unsent bytes.
  double leave(std::uint32_t flow);
  /// Recomputes `first_end` and `crossings`.
  void refresh(LinkState& state);
  /// Among the links that the members of `link` cross, the one that offers the lowest rate. Returns
  /// `no_link` if none offers less than `link` itself.
  Link tighter_than(Link link);
  /// Makes `link` the bottleneck of every flow on it that has no rate yet.
  void adopt_unsettled_flows(Link link);
  void settle(Link link);

  std::vector<Flow> flows_;
  std::vector<Residual> residuals_;
  std::vector<LinkState> links_;
  /// The links that any flow crosses.
  std::vector<Link> active_links_;
  /// The links with members, in the order in which they were settled.
  std::vector<Link> settle_order_;
  std::vector<Link> previous_order_;
  /// Scratch space for `refresh`: each link's index in `crossings` plus one, or zero.
  std::vector<std::uint32_t> crossing_index_;
  std::vector<std::uint32_t> finished_flows_;
};

}  // namespace rocelab::fabric
