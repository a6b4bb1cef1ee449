#pragma once

#include <memory_resource>
#include <vector>

#include "port/record.hpp"
#include "port/soft/departure.hpp"
#include "port/statistics.hpp"

namespace rocelab {

/// Of a legal length, with a good FCS.
bool is_sound(const Record& record);

/// Two cycles of the RTL, so that both engines call the same frames late.
inline constexpr Duration lateness_allowed{6206};

/// The software engine's counters and histograms.
class SoftStatistics {
 public:
  explicit SoftStatistics(std::pmr::memory_resource* memory) : requests_(memory) {}

  /// `due` is empty for a frame that had no time of its own.
  void count_sent(const Record& record, std::optional<Time> due);
  void count_sent(std::span<const Impression> frames);
  void count_received(const Record& record, bool pause);

  const Histogram& histogram(Latency latency) const {
    return latency == Latency::round_trip ? round_trips_ : lateness_;
  }

  Counters counters;

 private:
  struct Request {
    Qpn connection{};
    Psn psn;
    std::optional<Time> first_bit;
  };

  Request& place_of(Qpn connection, Psn psn);
  void time_answer(Qpn connection, const Packet& answer, Time last_bit);

  Histogram round_trips_;
  Histogram lateness_;
  std::pmr::vector<Request> requests_;
};

}  // namespace rocelab
