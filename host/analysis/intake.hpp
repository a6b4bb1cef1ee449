#pragma once

#include "analysis/analysis.hpp"

namespace rocelab::analysis {

/// The payload that goes to one host, in calm times and in troubled ones. A capture cannot tell
/// what an application wanted to send, so a collapse is a fall that some trouble accounts for.
class Intake {
 public:
  enum class Trouble : std::uint8_t { recovery, pause, congestion };

  struct Arrival {
    /// Zero for a resend.
    std::size_t new_bytes = 0;
    std::size_t wire_bytes = 0;
    /// Its flow had nothing under way before it.
    bool after_idling = false;
    std::optional<Trouble> trouble;
  };

  void add(const Moment& now, const Arrival& arrival);
  void note_cnp(const Moment& now) { last_cnp_ = now; }

  Time last_time() const { return last_.time; }
  /// The fastest wire rate of a run of packets, or zero.
  Rate peak() const { return peak_; }
  std::optional<Finding> collapse(const IpAddress& host) const;

 private:
  struct Stretch {
    std::uint64_t packets = 0;
    std::uint64_t bytes = 0;
    Duration time{};
    Moment first;
  };

  Stretch calm_;
  std::array<Stretch, 3> troubled_;
  Moment last_;
  Moment last_cnp_;
  Moment last_troubled_;

  Stretch run_;
  Rate peak_;
};

}  // namespace rocelab::analysis
