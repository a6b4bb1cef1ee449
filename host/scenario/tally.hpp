#pragma once

#include <unordered_map>
#include <vector>

#include "connect/host.hpp"
#include "port/port.hpp"
#include "scenario/result.hpp"

namespace rocelab {

/// Counts a run's traffic from a Port's records as they come, keeping none of them.
class Tally {
 public:
  /// Data packets travel in direction `data`. Frames later than `duration` after the first do not
  /// count.
  Tally(Port& port, Direction data, Duration duration);

  void add_qp(Qpn qp, Psn first_psn, std::size_t flow, const Workload& workload);
  void add_event(const Rule& rule);

  std::optional<Time> first_frame() const { return first_frame_; }
  bool complete() const { return completed_ == qps_.size(); }

  /// Both are in the order added.
  const std::vector<QpResult>& qps() const { return qps_; }
  const std::vector<std::uint64_t>& event_hits() const { return event_hits_; }

 private:
  struct Progress {
    std::size_t index;
    Acknowledged acknowledged;
    std::uint32_t packets_per_message;
    Bytes message_size;
    std::int64_t newest_packet = -1;
  };

  void on_record(const Record& record);
  void count_data(Progress& progress, const Record& record, const Packet& packet);
  void count_answer(Progress& progress, const Packet& packet, Duration elapsed);

  Direction data_;
  Duration duration_;
  std::optional<Time> first_frame_;
  std::unordered_map<Qpn, Progress> progress_;
  std::vector<QpResult> qps_;
  std::size_t completed_ = 0;
  std::vector<RuleCounter> events_;
  std::vector<std::uint64_t> event_hits_;
  Subscription records_;
};

}  // namespace rocelab
