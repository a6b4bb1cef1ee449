#pragma once

#include <map>

#include "fabric/simulation/recovery.hpp"
#include "fabric/simulation/result.hpp"

namespace rocelab::fabric {

/// Takes each outage through its stages: it occurs, it is detected, and routing reconverges. All
/// nodes switch to the new routes at the same moment, so there are no transient loops.
class OutageTracker {
 public:
  /// `paths` must hold the initial health. The tracker updates it as routing reconverges.
  OutageTracker(Paths& paths, std::vector<Outage> outages, const RecoveryOptions& options,
                std::uint64_t seed);

  /// The cables' true health, which routing may not know yet.
  const Health& actual() const { return actual_health_; }
  /// The time of the next event, or infinity if there is none.
  Nanoseconds next_time() const;

  struct Change {
    /// The cables whose capacity may have changed.
    std::vector<std::uint32_t> cables;
    bool has_new_routes = false;
  };
  /// Processes the next event. If `has_traffic` is false, a degraded cable that is still undetected
  /// is no longer monitored, since only traffic could reveal it.
  Change step(bool has_traffic);

  /// Records which degraded cables are saturated, which is the only way to detect them. Call this
  /// whenever rates change.
  template <typename IsFull>
  void note_congestion(IsFull is_full) {
    for (auto& [index, suspect] : suspects_) {
      for (const std::uint32_t cable : suspect.cables)
        suspect.was_congested =
            suspect.was_congested || is_full(2 * cable) || is_full(2 * cable + 1);
    }
  }

  /// Counts a flow as a victim of the latest outage that affects `cable`. A flow with no route has
  /// no cable, and is counted against the latest failure.
  void attribute(std::optional<std::uint32_t> cable, std::uint32_t flow, std::uint32_t job);
  bool is_attributed(std::uint32_t flow) const;
  /// Whether a pending event could still give stalled flows a route.
  bool expects_routes() const;
  const std::vector<OutageReport>& reports() const { return reports_; }

 private:
  enum class Event : std::uint8_t { occurs, heartbeat, detected, converged };
  /// A part that is degraded, but not yet detected.
  struct Suspect {
    std::vector<std::uint32_t> cables;
    /// Whether one of `cables` has been saturated since the last heartbeat.
    bool was_congested = false;
    /// How many consecutive heartbeats have found it so.
    std::uint32_t congested_heartbeats = 0;
  };

  Change occur(std::size_t index);
  void check_suspect(std::size_t index, Nanoseconds now);
  void detect(std::size_t index, Nanoseconds now);

  Paths& paths_;
  RecoveryOptions options_;
  std::uint64_t seed_;
  /// The parts' true health, and their health as routing knows it.
  PartHealth actual_parts_;
  PartHealth believed_parts_;
  /// `actual_parts_`, reduced to one value for each cable.
  Health actual_health_;
  /// One report for each outage, sorted by time. Every `index` refers to this list.
  std::vector<OutageReport> reports_;
  std::multimap<Nanoseconds, std::pair<Event, std::size_t>> events_;
  std::map<std::size_t, Suspect> suspects_;
  /// For each part, the index of its latest outage that has occurred.
  std::map<Outage::Part, std::size_t> occurred_;
  /// For each part, the index of its latest outage that has been detected.
  std::map<Outage::Part, std::size_t> detected_;
  /// For each part, the index of its latest outage that routing has converged on.
  std::map<Outage::Part, std::size_t> converged_;
};

}  // namespace rocelab::fabric
