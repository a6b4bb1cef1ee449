#pragma once

#include <optional>
#include <set>
#include <vector>

#include "port/port.hpp"

namespace rocelab {

/// A packet that is to leave on a connection.
struct Departure {
  Time at;
  Qpn connection{};
  Packet packet;
};

/// The software engine's trains, ordered by when each one's next frame is due.
class TrainSet {
 public:
  void start(TrainId id, const Train& train, const TrainShape& shape, const Connection& connection);

  /// Ignored if the train has gone.
  void apply(const TrainChange& change);

  /// Moves the window up to `next`, the first PSN not acknowledged. A stalled train goes on at
  /// `resume`.
  void acknowledge(TrainId id, Psn next, Time resume);

  /// The packet at which a NAK for `psn` makes the train resume, if it rewinds and has sent that
  /// far.
  std::optional<std::uint64_t> rewind_point(TrainId id, Psn psn, Recovery recovery) const;

  Time next_due() const { return due_.empty() ? end_of_time : due_.begin()->first; }

  /// Takes the frame that is due first.
  Departure take(Time now);

 private:
  struct State {
    std::uint32_t serial;
    Train train;
    TrainShape shape;
    Qpn peer_qp;
    std::uint8_t traffic_class;
    FineTime next;
    /// The first PSN outside the window.
    Psn limit;
    std::uint64_t index = 0;
    bool stopped = false;

    Psn psn() const { return train.first_psn + index; }
    Time due() const { return Time(from_fine(next)); }
    bool stalled() const {
      return shape.window() && limit.distance_from(psn()) <= 0 &&
             (!train.depth || index % shape.packets_per_message() == 0);
    }
    void not_before(Time time) { next = std::max(next, to_fine(time.time_since_epoch())); }
  };

  bool is_running(TrainId id) const;
  void enqueue(std::uint32_t slot);
  State& dequeue(std::uint32_t slot);

  std::vector<State> slots_;
  std::set<std::pair<Time, std::uint32_t>> due_;
};

}  // namespace rocelab
