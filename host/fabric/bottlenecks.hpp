#pragma once

#include "fabric/flow_set.hpp"

namespace rocelab::fabric {

/// Max-min fair sharing among flows that come and go, on links whose capacity is 1.
///
/// Each flow belongs to the link that holds it back, and a link's flows have one rate and one
/// clock. A start or an end moves few flows to another link, so the work of an event goes by links
/// and not by flows. A link can be settled as soon as none that its flows cross is fuller, so the
/// last order of the links nearly always serves again, and nothing is sorted.
class Bottlenecks {
 public:
  /// `paths` must outlive it.
  Bottlenecks(const FlowSet& paths, std::size_t links)
      : paths_(paths),
        flows_(paths.paths().size()),
        shares_(links),
        groups_(links),
        tally_(links) {}

  /// `work` is the time that it would take alone. It must cross a link.
  void add(std::uint32_t flow, double work);
  /// Gives each flow its rate. Returns the time until the first ends, which is infinite with none.
  double share();
  /// Lets no more than that time pass, and takes away the flows that end. They last until the next
  /// call.
  const std::vector<std::uint32_t>& advance(double time);

 private:
  static constexpr Link nowhere = ~0U;

  struct Flow {
    Link owner = nowhere;
    /// Among its owner's members.
    std::uint32_t place = 0;
    /// What its owner's clock will show when it ends.
    double end = 0;
  };
  /// What a link has left for its flows that have no rate yet.
  struct Share {
    double left = 1;
    double rising = 0;
  };
  struct Group {
    /// All that cross the link, and some that have ended.
    std::vector<std::uint32_t> crossing;
    std::uint32_t present = 0;
    bool listed = false;
    bool settled = false;

    std::vector<std::uint32_t> members;
    double rate = 0;
    /// The work that each member has been given.
    double clock = 0;
    /// These two follow from the members, unless they are stale.
    bool stale = false;
    double first_end = 0;
    std::vector<std::pair<Link, double>> crossings;
  };

  void join(std::uint32_t flow, Link link, double work);
  /// Returns the work that it has left.
  double leave(std::uint32_t flow);
  void refresh(Group& group);
  /// The fullest link that the members cross, if that is fuller than their own.
  Link fuller_than(Link link);
  void take_rising_flows(Link link);
  void settle(Link link);

  const FlowSet& paths_;
  std::vector<Flow> flows_;
  std::vector<Share> shares_;
  std::vector<Group> groups_;
  /// The links with any flow; and those with members, in the order in which they were settled.
  std::vector<Link> busy_;
  std::vector<Link> order_;
  std::vector<Link> last_order_;
  std::vector<std::uint32_t> tally_;
  std::vector<std::uint32_t> ended_;
};

}  // namespace rocelab::fabric
