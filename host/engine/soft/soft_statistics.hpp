#pragma once

#include <memory_resource>
#include <vector>

#include "engine/record.hpp"
#include "engine/soft/departure.hpp"
#include "engine/statistics.hpp"

namespace rocelab {

/// Whether the frame has a legal length and a good FCS.
bool is_well_formed(const Record& record);

/// A frame is late if it leaves more than this many picoseconds after its scheduled time. That is
/// two cycles of the RTL, so that both engines count the same frames.
inline constexpr Duration lateness_allowed{6206};

/// The software engine's counters and histograms.
struct EngineStatistics {
  Counters counters;
  Histogram round_trips;
  Histogram lateness;

  const Histogram& histogram(Latency latency) const {
    switch (latency) {
      case Latency::round_trip: return round_trips;
      case Latency::lateness: break;
    }
    return lateness;
  }
};

/// Updates the statistics for each frame that is sent or received.
class SoftStatistics : public EngineStatistics {
 public:
  explicit SoftStatistics(std::pmr::memory_resource* memory) : requests_(memory) {}

  /// `due` is empty for a frame that had no scheduled time.
  void count_sent(const Record& record, std::optional<Time> due);
  void count_sent(std::span<const PrebuiltFrame> frames);
  void count_received(const Record& record, bool is_pause);

 private:
  /// A sent request that is waiting for its round trip to be timed.
  struct Request {
    Qpn connection{};
    Psn psn;
    /// Empty if the slot is free.
    std::optional<Time> first_bit;
  };

  Request& slot_of(Qpn connection, Psn psn);
  /// Adds the round-trip time of the request that `answer` acknowledges, if it is remembered.
  void time_answer(Qpn connection, const Packet& answer, Time last_bit);

  /// A hash table, in which a new request overwrites any that has the same slot.
  std::pmr::vector<Request> requests_;
};

}  // namespace rocelab
