#pragma once

#include <map>
#include <set>

#include "fabric/simulation/played.hpp"
#include "fabric/simulation/recovery.hpp"

namespace rocelab::fabric {

/// Plays outages, and the network's learning of them. New routes are used once every node has them,
/// so that none loops in between.
class Watch {
 public:
  /// `paths` must have the health at the start; it is kept to what the nodes believe.
  Watch(Paths& paths, std::vector<Outage> outages, const RecoveryTerms& terms, std::uint64_t seed);

  const Health& actual() const { return health_; }
  /// Of the next event; infinite if there is none.
  Nanoseconds next_time() const;

  struct Change {
    /// These carry more or less than before.
    std::vector<std::uint32_t> cables;
    bool new_routes = false;
  };
  /// Plays the next event. Without `has_traffic`, a degraded cable can no longer show itself.
  Change step(bool has_traffic);

  /// Only a queue shows that a cable is slow. Call it whenever rates change.
  template <typename IsFull>
  void note_congestion(IsFull is_full) {
    for (auto& [index, suspect] : suspects_) {
      for (const std::uint32_t cable : suspect.cables)
        suspect.congested = suspect.congested || is_full(2 * cable) || is_full(2 * cable + 1);
    }
  }

  /// Counts a flow against the outage that harmed this cable; without one, against the latest
  /// failure.
  void blame(std::optional<std::uint32_t> cable, std::uint32_t flow, std::uint32_t job);
  bool has_blamed(std::uint32_t flow) const;
  /// Whether stalled flows may yet go on.
  bool expects_routes() const;
  std::vector<OutageReport> reports() const;

 private:
  enum class Event : std::uint8_t { happens, heartbeat, detected, known };
  struct Suspect {
    std::vector<std::uint32_t> cables;
    bool congested = false;
    std::uint32_t beats = 0;
  };

  Change happen(std::size_t index);
  void beat(std::size_t index, Nanoseconds now);
  void detect(std::size_t index, Nanoseconds now);

  Paths& paths_;
  RecoveryTerms terms_;
  std::uint64_t seed_;
  Condition actual_;
  Condition believed_;
  Health health_;
  /// By time.
  std::vector<OutageReport> reports_;
  std::vector<std::set<std::uint32_t>> flows_;
  std::multimap<Nanoseconds, std::pair<Event, std::size_t>> agenda_;
  std::map<std::size_t, Suspect> suspects_;
  /// For each part: its latest outage to have happened, to have been detected, and to be known.
  std::map<Outage::Part, std::size_t> latest_;
  std::map<Outage::Part, std::size_t> announced_;
  std::map<Outage::Part, std::size_t> learnt_;
};

}  // namespace rocelab::fabric
