#pragma once

#include "fabric/routing/funnel.hpp"

namespace rocelab::fabric {

/// Max-min fair sharing among flows that come and go. A flow that is split keeps its proportions.
///
/// Each flow belongs to the link that holds it back, and a link's flows have one rate and one
/// clock. A start or an end moves few flows to another link, so the work of an event goes by links
/// and not by flows. A link can be settled as soon as none that its flows cross is fuller, so the
/// last order of the links nearly always serves again, and nothing is sorted.
class Bottlenecks {
 public:
  /// Rates are in bytes a nanosecond. A link with a flow must have some capacity.
  Bottlenecks(std::size_t flows, std::size_t links)
      : flows_(flows), shares_(links), groups_(links), tally_(links) {}
  void set_capacity(Link link, double capacity) { groups_[link].capacity = capacity; }

  /// The route must have a link, and none twice.
  void add(std::uint32_t flow, std::vector<Use> route, double bytes);
  struct Removed {
    std::vector<Use> route;
    double bytes_left = 0;
  };
  Removed remove(std::uint32_t flow);

  /// Gives each flow its rate. Returns the time until the first ends, which is infinite with none.
  double share();
  /// Lets no more than that time pass. Returns the flows that end, which must be removed next.
  const std::vector<std::uint32_t>& advance(double time);

  bool has(std::uint32_t flow) const { return flows_[flow].owner != nowhere; }
  const std::vector<Use>& route_of(std::uint32_t flow) const { return flows_[flow].route; }
  std::vector<std::uint32_t> flows_on(Link link) const;

  /// These three are as of the last `share`.
  double rate_of(std::uint32_t flow) const { return groups_[flows_[flow].owner].rate; }
  double load_on(Link link) const {
    return groups_[link].listed ? groups_[link].capacity - shares_[link].left : 0;
  }
  bool is_full(Link link) const { return load_on(link) > groups_[link].capacity * (1 - 1e-9); }
  /// For each link, the rate of its fastest flow.
  std::vector<double> fastest_rates() const;

 private:
  static constexpr Link nowhere = ~0U;

  struct Flow {
    std::vector<Use> route;
    Link owner = nowhere;
    /// Among its owner's members.
    std::uint32_t place = 0;
    /// What its owner's clock will show when it ends.
    double end = 0;
    /// How often it has been removed.
    std::uint32_t life = 0;
  };
  /// Some flows on one link: how many, and the sum of their shares there.
  struct Crossing {
    Link link = 0;
    std::uint32_t flows = 0;
    double weight = 0;
  };
  /// What a link has left for its flows that have no rate yet.
  struct Share {
    double left = 0;
    double weight = 0;
    std::uint32_t flows = 0;
  };
  struct Group {
    double capacity = 0;
    /// All that cross the link, each with its life, and some whose life is over.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> crossing;
    std::uint32_t present = 0;
    double weight = 0;
    bool listed = false;
    bool settled = false;

    std::vector<std::uint32_t> members;
    double rate = 0;
    /// The bytes that each member has been given.
    double clock = 0;
    /// These two follow from the members, unless they are stale.
    bool stale = false;
    double first_end = 0;
    std::vector<Crossing> crossings;
  };

  void join(std::uint32_t flow, Link link, double bytes);
  /// Returns the bytes that it has left.
  double leave(std::uint32_t flow);
  void refresh(Group& group);
  /// The fullest link that the members cross, if that is fuller than their own.
  Link fuller_than(Link link);
  void take_rising_flows(Link link);
  void settle(Link link);

  std::vector<Flow> flows_;
  std::vector<Share> shares_;
  std::vector<Group> groups_;
  /// The links with any flow; and those with members, in the order in which they were settled.
  std::vector<Link> busy_;
  std::vector<Link> order_;
  std::vector<Link> last_order_;
  /// While a group is refreshed: one more than each link's place among its crossings.
  std::vector<std::uint32_t> tally_;
  std::vector<std::uint32_t> ended_;
};

}  // namespace rocelab::fabric
