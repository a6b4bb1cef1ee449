#pragma once

#include <utility>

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
  /// Of a frame that `take_printed` has just given.
  Packet packet_of(const Impression& frame) const;

 private:
  using Entry = Timetable::Entry;
  /// Where a frame stands in its message. One that is alone counts as the first.
  enum Place : std::uint8_t { middle, head, tail, places };

  /// A train's next frames, for as long as they differ only in PSN and time, and another follows.
  /// Planning them once halves the cost of each.
  struct Run {
    const Stencil* stencil = nullptr;
    std::uint32_t word = 0;
    Qpn connection{};
    /// Picoseconds, with `fine_bits` binary places.
    std::uint64_t gap = 0;
    std::uint32_t frames = 0;
    std::uint32_t wire_picoseconds = 0;
  };

  /// All that changes or is read with each frame. A frame of a Run needs only the first cache line.
  struct alignas(64) Cursor {
    Time due;
    Run run;
    /// A FineTime is kept in two parts, since adding 128 bits in memory stalls a processor.
    std::uint32_t due_fraction = 0;
    bool paced = false;

    /// These three count the Run's frames as sent.
    std::uint64_t left = 0;
    std::uint32_t position = 0;
    Psn psn;
    bool ack_last = false;
    bool printed = false;
    bool windowed = false;
    /// Its window holds only a message's first packet.
    bool by_message = false;
    bool stopped = false;
    Priority priority = 0;
    std::uint32_t last_position = 0;
    /// The first PSN outside the window.
    Psn limit;
    /// A packet asks for an ACK if its PSN has none of these bits; the top one stands for never.
    std::uint32_t ack_mask = 0;
    std::array<std::uint32_t, places> gap_fractions{};
    std::array<std::uint32_t, places> wire_picoseconds{};
    std::array<Duration, places> gaps{};

    Place place() const { return position == 0 ? head : position == last_position ? tail : middle; }
    bool stalled() const {
      return windowed && limit.distance_from(psn) <= 0 && (!by_message || position == 0);
    }
    bool waits() const { return left > 0 && !stopped && !stalled(); }
    bool asks_for_ack(bool last) const {
      return (ack_last && last) || ((psn.value() | 1U << 31) & ack_mask) == 0;
    }
    void move_to(Time time) {
      due = time;
      due_fraction = 0;
    }
    void not_before(Time time) {
      if (due < time) move_to(time);
    }
    void set_gap(Place after, FineTime gap) {
      gaps[after] = from_fine(gap);
      gap_fractions[after] = static_cast<std::uint32_t>(gap % to_fine(Duration(1)));
    }
    /// Counts frames of a Run as sent, or with a negative number takes them back.
    void skip(std::int32_t frames) {
      left -= frames;
      psn = psn + frames;
      position += last_position == 0 ? 0 : frames;
    }
    void cancel_run() { skip(-static_cast<std::int32_t>(std::exchange(run.frames, 0))); }
    /// Past a frame that left at `now`, and took this many PSNs.
    void step(std::uint32_t packets, Time now) {
      const std::uint32_t fractions = due_fraction + gap_fractions[place()];
      due += gaps[place()] + Duration(fractions >> fine_bits);
      due_fraction = fractions % (1U << fine_bits);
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
  void plan_run(std::uint32_t slot);
  /// Takes frames of Runs that are due by `latest_due`, and moves the opening past them. Returns
  /// how many.
  template <bool gapless>
  std::size_t take_runs(Timetable& timetable, std::span<Impression> room, Opening& opening,
                        Time latest_due);

  Rate rate_;
  /// These two by slot, and the next two also by place.
  std::vector<Cursor> cursors_;
  std::vector<Terms> terms_;
  std::vector<Stencil> stencils_;
  std::vector<Packet> packets_;
  /// By priority, and a bit for each that has had a train.
  std::vector<Timetable> due_;
  unsigned priorities_ = 0;
};

}  // namespace rocelab
