#pragma once

#include <vector>

#include "port/record.hpp"
#include "port/statistics.hpp"

namespace rocelab {

/// Of a legal length, with a good FCS.
bool is_sound(const Record& record);

/// The software engine's counters and histograms.
class SoftStatistics {
 public:
  /// `due` is empty for a frame that had no time of its own.
  void count_sent(const Record& record, std::optional<Time> due);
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
  std::vector<Request> requests_;
};

}  // namespace rocelab
