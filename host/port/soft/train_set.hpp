#pragma once

#include <optional>
#include <set>
#include <vector>

#include "port/port.hpp"
#include "port/soft/pauses.hpp"

namespace rocelab {

/// The software engine's trains, ordered by when each one's next frame is due. A train does not
/// make up for the time that a pause or its window took.
class TrainSet {
 public:
  void start(TrainId id, const Train& train, const TrainShape& shape, const Connection& connection);

  /// Ignored if the train has gone.
  void apply(const TrainChange& change);

  /// Whether it has a window that responses move, or else one that ACKs and NAKs do.
  bool has_window(TrainId id, bool responses) const {
    return is_running(id) && slots_[id.slot].shape.window() &&
           needs_response(slots_[id.slot].train.verb) == responses;
  }
  /// Moves the window up to `next`, the first PSN not acknowledged.
  void acknowledge(TrainId id, Psn next, Time now);

  /// The packet at which a NAK for `psn` makes the train resume, if it rewinds and has sent that
  /// far.
  std::optional<std::uint64_t> rewind_point(TrainId id, Psn psn, Recovery recovery) const;

  Time next_due(const Pauses& pauses) const { return first(pauses).first; }

  /// Takes the frame that is due first.
  Departure take(Time now, const Pauses& pauses);

 private:
  struct State {
    std::uint32_t serial;
    Train train;
    TrainShape shape;
    std::shared_ptr<const Frame> message;
    Qpn peer_qp;
    std::uint8_t traffic_class;
    Priority priority;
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
  using Entry = std::pair<Time, std::uint32_t>;

  bool is_running(TrainId id) const;
  /// When the next frame may leave, and its train's slot.
  Entry first(const Pauses& pauses) const;
  void enqueue(std::uint32_t slot);
  State& dequeue(std::uint32_t slot);

  std::vector<State> slots_;
  std::array<std::set<Entry>, priority_count> due_;
};

}  // namespace rocelab
