#pragma once

#include "fabric/ston/flow_set.hpp"

namespace rocelab::fabric {

/// Weighted max-min fair sharing of links whose capacity is 1, by water-filling. It keeps its
/// memory from one use to the next.
class Sharing {
 public:
  struct Party {
    const FlowSet* flows = nullptr;
    /// Of each of its flows.
    double weight = 1;
    /// Not zero for each flow that is left out. Empty leaves none out.
    std::span<const std::uint8_t> absent;
  };

  /// Flows of one party that one link holds back. Each has `level` times its weight.
  struct Tier {
    double level = 0;
    Link bottleneck = 0;
    std::uint32_t party = 0;
    std::uint32_t flows = 0;
  };

  explicit Sharing(std::size_t links) : links_(links) {}

  /// The tiers, ascending. Every flow that is present must cross a link.
  const std::vector<Tier>& share(std::span<const Party> parties);
  /// The place among those of a flow that was present.
  std::uint32_t tier_of(std::size_t party, std::size_t flow) const {
    return tiers_of_[first_flows_[party] + flow];
  }

 private:
  struct LinkState {
    double left = 1;
    /// Of the flows that are still rising.
    double weight = 0;
    std::uint32_t flows = 0;
    /// Its place in `busy_`.
    std::uint32_t place = 0;
  };
  struct StretchState {
    std::uint32_t rising = 0;
    std::uint32_t just_held = 0;
  };

  void load(std::span<const Party> parties);
  void load_party(std::size_t index, const Party& party);
  void saturate(Link link, double level, std::span<const Party> parties);
  /// Holds the party's flows on these of its stretches, and returns how many there were.
  std::uint32_t hold(std::uint32_t party, const FlowSet& flows,
                     std::span<const std::uint32_t> stretches);

  std::vector<LinkState> links_;
  std::vector<Link> busy_;
  /// Stretches and flows are numbered on through the parties.
  std::vector<std::uint32_t> first_stretches_;
  std::vector<std::size_t> first_flows_;
  std::vector<StretchState> stretches_;
  Lists stretches_on_;
  std::vector<std::uint32_t> tiers_of_;
  std::vector<std::uint32_t> touched_;
  std::vector<std::pair<double, Link>> heap_;
  std::vector<Tier> tiers_;
};

}  // namespace rocelab::fabric
