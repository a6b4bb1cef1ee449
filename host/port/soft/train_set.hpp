#pragma once

#include "port/soft/command.hpp"
#include "port/soft/pauses.hpp"
#include "port/soft/timetable.hpp"

namespace rocelab {

/// The software engine's trains, ordered by when each one's next frame is due. A train does not
/// make up for the time that a pause or its window took.
class TrainSet {
 public:
  TrainSet(Rate rate, std::pmr::memory_resource* memory);

  void start(command::Start start, const Connection& connection);

  /// Ignored if the train has gone.
  void apply(const TrainChange& change);

  /// Whether it has a window that responses move, or else one that ACKs and NAKs do.
  bool has_window(TrainId id, bool responses) const {
    return is_running(id) && cursors_[id.slot].windowed &&
           needs_response(terms_[id.slot].train.verb) == responses;
  }
  /// Moves the window up to `next`, the first PSN not acknowledged.
  void acknowledge(TrainId id, Psn next, Time now);

  /// The packet at which a NAK for `psn` makes the train resume, if it rewinds and has sent that
  /// far.
  std::optional<std::uint64_t> rewind_point(TrainId id, Psn psn, Recovery recovery) const;

  Time next_due(const Pauses& pauses) const { return first(pauses).due; }

  /// Takes the frame that is due first.
  Departure take(Time now, const Pauses& pauses);

  /// When a run of frames may start.
  struct Opening {
    Time wire_free;
    Time latest;
    /// Each must follow the one before at once.
    bool gapless = false;
  };
  /// Takes frames in the order of `take`, for as long as they have Stencils and fit the opening and
  /// the room. Returns those, and when the wire is free again.
  std::pair<std::span<Impression>, Time> take_printed(std::span<Impression> room, Opening opening,
                                                      const Pauses& pauses);

 private:
  using Entry = Timetable::Entry;
  /// Where a frame stands in its message. One that is alone counts as the first.
  enum Place : std::uint8_t { middle, head, tail, places };

  /// All that changes or is read with each frame.
  struct alignas(64) Cursor {
    FineTime next = 0;
    std::uint64_t left = 0;
    std::uint32_t position = 0;
    std::uint32_t last_position = 0;
    Psn psn;
    /// The first PSN outside the window.
    Psn limit;
    /// A packet asks for an ACK if its PSN has none of these bits; the top one stands for never.
    std::uint32_t ack_mask = 0;
    Qpn connection{};
    bool ack_last = false;
    bool paced = false;
    bool printed = false;
    bool windowed = false;
    /// Its window holds only a message's first packet.
    bool by_message = false;
    bool stopped = false;
    Priority priority = 0;
    std::array<FineTime, places> gaps{};
    std::array<std::uint32_t, places> wire_picoseconds{};

    Place place() const { return position == 0 ? head : position == last_position ? tail : middle; }
    Time due() const { return Time(from_fine(next)); }
    bool stalled() const {
      return windowed && limit.distance_from(psn) <= 0 && (!by_message || position == 0);
    }
    bool waits() const { return left > 0 && !stopped && !stalled(); }
    bool asks_for_ack(bool last) const {
      return (ack_last && last) || ((psn.value() | 1U << 31) & ack_mask) == 0;
    }
    void not_before(Time time) { next = std::max(next, to_fine(time.time_since_epoch())); }
    /// Past a frame that left at `now`, and took this many PSNs.
    void step(std::uint32_t packets, Time now) {
      next += gaps[place()];
      if (!paced) not_before(now);
      left -= packets;
      psn = psn + packets;
      position = position + packets > last_position ? 0 : position + packets;
    }
  };

  struct Terms {
    std::uint32_t serial;
    Train train;
    TrainShape shape;
    std::shared_ptr<const Frame> message;
    Qpn peer_qp;
    std::uint8_t traffic_class;
  };

  bool is_running(TrainId id) const;
  /// When the next frame may leave, and its train's slot; leaving out one priority.
  Entry first(const Pauses& pauses, std::optional<Priority> but = {}) const;
  void enqueue(std::uint32_t slot);
  Cursor& dequeue(std::uint32_t slot);
  void set_pace(std::uint32_t slot);

  Rate rate_;
  /// These three by slot.
  std::vector<Cursor> cursors_;
  std::vector<Terms> terms_;
  std::array<std::vector<Stencil>, places> stencils_;
  /// By priority, and a bit for each that has had a train.
  std::vector<Timetable> due_;
  unsigned priorities_ = 0;
};

}  // namespace rocelab
