#pragma once

#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

enum class Disturbance : std::uint8_t { recovery, pause, congestion };

/// Detects a collapse of the goodput to one host. A capture does not show how much the application
/// wanted to send, so low goodput alone proves nothing. Time is therefore split into normal and
/// disturbed periods (loss recovery, PFC pause, or recent CNPs). A collapse is an overall goodput
/// of at most half that of the normal periods.
class GoodputMonitor {
 public:
  struct Arrival {
    /// Zero for a retransmission.
    std::size_t new_bytes = 0;
    std::size_t wire_bytes = 0;
    /// Whether the flow had nothing outstanding before this packet. Such idle time is not counted.
    bool after_idling = false;
    std::optional<Disturbance> disturbance;
  };

  void add(const FrameTime& now, const Arrival& arrival);
  void note_cnp(const FrameTime& now) { last_cnp_ = now; }

  Time last_time() const { return last_arrival_.time; }
  /// The highest wire rate over any short run of packets. Zero until a run is complete.
  Rate peak() const { return peak_; }
  std::optional<Finding> collapse(const IpAddress& host) const;

 private:
  struct Totals {
    std::uint64_t packets = 0;
    std::uint64_t bytes = 0;
    Duration time{};
    FrameTime first;
  };

  Totals normal_;
  /// Indexed by Disturbance.
  std::array<Totals, 3> disturbed_;
  FrameTime last_arrival_;
  FrameTime last_cnp_;
  FrameTime last_disturbed_;

  /// The current run of packets, over which a candidate for `peak_` is measured. Unlike the other
  /// totals, it counts wire bytes.
  Totals run_;
  Rate peak_;
};

}  // namespace rocelab::analysis
