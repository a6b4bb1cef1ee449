#pragma once

#include <utility>

#include "engine/soft/command.hpp"
#include "engine/soft/pauses.hpp"
#include "engine/soft/timetable.hpp"

namespace rocelab {

/// The software engine's trains, ordered by when each one's next frame is due. A train does not
/// catch up on time lost to a pause or to a closed window.
class TrainSet {
 public:
  TrainSet(Rate rate, std::pmr::memory_resource* memory);

  void start(command::Start start, const Connection& connection);

  /// Ignored if the train has been stopped.
  void apply(const TrainChange& change);

  /// Whether the train has a window that is advanced by responses (if `responses`) or by ACKs and
  /// NAKs (if not).
  bool has_window(TrainId id, bool responses) const {
    return is_running(id) && cursors_[id.slot].windowed &&
           needs_response(configs_[id.slot].train.verb) == responses;
  }
  /// Advances the window, so that it starts at `first_unacked`.
  void acknowledge(TrainId id, Psn first_unacked, Time now);

  /// The packet from which a NAK for `psn` makes the train retransmit. Empty if the train does not
  /// rewind on NAKs, or has not reached that PSN.
  std::optional<std::uint64_t> rewind_point(TrainId id, Psn psn, Recovery recovery) const;

  Time next_due(const Pauses& pauses) const { return first(pauses).due; }

  /// Takes the frame that is due first.
  Departure take(Time now, const Pauses& pauses);

  /// The interval in which the frames of a burst may start.
  struct SendInterval {
    Time wire_free;
    Time latest;
    /// Each frame must follow the previous one with no idle time.
    bool gapless = false;
  };
  /// The burst form of `take`. It fills `buffer` while the next frame is prebuilt and can start
  /// within `interval`. Returns the frames taken, and when the wire is free again.
  std::pair<std::span<PrebuiltFrame>, Time> take_prebuilt(std::span<PrebuiltFrame> buffer,
                                                          SendInterval interval,
                                                          const Pauses& pauses);
  /// The headers of a frame that `take_prebuilt` has just returned.
  Packet packet_of(const PrebuiltFrame& frame) const;

 private:
  using Entry = Timetable::Entry;
  /// A frame's place in its message: `head` is the first or only frame, and `tail` the last.
  /// `places` is the number of values.
  enum Place : std::uint8_t { middle, head, tail, places };

  /// A series of a train's next frames that differ only in PSN and time. A Run never includes the
  /// last frame that the train may send, so the train stays in its Timetable throughout. Planning
  /// the frames together halves the cost of each.
  struct Run {
    const FrameTemplate* frame_template = nullptr;
    /// The next frame's PSN and AckReq; see FrameTemplate::word_of.
    std::uint32_t word = 0;
    Qpn connection{};
    /// The time from one frame's first bit to the next one's, in picoseconds with `fine_bits`
    /// fractional bits.
    std::uint64_t gap = 0;
    /// The number of frames still to send.
    std::uint32_t frames = 0;
    /// The time for which each frame occupies the wire.
    std::uint32_t wire_picoseconds = 0;
  };

  /// A train's per-frame state. A frame of a Run touches only the first cache line.
  struct alignas(64) Cursor {
    Time due;
    Run run;
    /// The fraction of a picosecond of `due`. It is kept apart because a 128-bit addition in memory
    /// stalls the processor.
    std::uint32_t due_fraction = 0;
    bool paced = false;

    /// The packets left in the train. This, `position` and `psn` count the Run's frames as sent.
    std::uint64_t packets_left = 0;
    /// The next packet's index in its message.
    std::uint32_t position = 0;
    /// The next packet's PSN.
    Psn psn;
    bool ack_last = false;
    bool prebuilt = false;
    bool windowed = false;
    /// The window applies only to a message's first packet (Train::depth).
    bool by_message = false;
    bool stopped = false;
    Priority priority = 0;
    /// The `position` of a message's last packet.
    std::uint32_t last_position = 0;
    /// The first PSN outside the window.
    Psn window_end;
    /// Train::ack_every less one: AckReq is set if the PSN has none of these bits. Bit 31 alone
    /// means no periodic AckReq.
    std::uint32_t ack_mask = 0;
    /// For each Place, the fraction of a picosecond of the gap after the frame.
    std::array<std::uint32_t, places> gap_fractions{};
    /// For each Place, the frame's time on the wire.
    std::array<std::uint32_t, places> wire_picoseconds{};
    /// For each Place, the whole picoseconds of the gap after the frame.
    std::array<Duration, places> gaps{};

    Place place() const { return position == 0 ? head : position == last_position ? tail : middle; }
    /// Whether the window is closed.
    bool stalled() const {
      return windowed && window_end.distance_from(psn) <= 0 && (!by_message || position == 0);
    }
    /// Whether the train has a frame to send, and so is in a Timetable.
    bool is_ready() const { return packets_left > 0 && !stopped && !stalled(); }
    /// `last` means a message's last packet. Bit 31 is set so that an `ack_mask` of only that bit
    /// never matches.
    bool needs_ack_request(bool last) const {
      return (ack_last && last) || ((psn.value() | 1U << 31) & ack_mask) == 0;
    }
    /// Sets when the next frame is due.
    void move_to(Time time) {
      due = time;
      due_fraction = 0;
    }
    /// Postpones the next frame to `time`, if it is due sooner.
    void not_before(Time time) {
      if (due < time) move_to(time);
    }
    /// Sets the gap that follows a frame at the Place `after`.
    void set_gap(Place after, FineTime gap) {
      gaps[after] = from_fine(gap);
      gap_fractions[after] = static_cast<std::uint32_t>(gap % to_fine(Duration(1)));
    }
    /// Counts frames of a Run as sent. A negative number undoes that.
    void skip(std::int32_t frames) {
      packets_left -= frames;
      psn = psn + frames;
      position += last_position == 0 ? 0 : frames;
    }
    void cancel_run() { skip(-static_cast<std::int32_t>(std::exchange(run.frames, 0))); }
    /// Advances past a frame that left at `now` and consumed `packets` PSNs.
    void step(std::uint32_t packets, Time now) {
      const std::uint32_t fractions = due_fraction + gap_fractions[place()];
      due += gaps[place()] + Duration(fractions >> fine_bits);
      due_fraction = fractions % (1U << fine_bits);
      // Only a paced train catches up after a delay.
      if (!paced) not_before(now);
      packets_left -= packets;
      psn = psn + packets;
      position = position + packets > last_position ? 0 : position + packets;
    }
  };

  /// A train's settings, which the fast path does not read.
  struct TrainConfig {
    std::uint32_t serial;
    Train train;
    TrainShape shape;
    /// The host-supplied payload, or null.
    std::shared_ptr<const Frame> message;
    Qpn peer_qp;
    std::uint8_t traffic_class;
  };

  bool is_running(TrainId id) const;
  /// The due time and slot of the next frame, allowing for pauses and ignoring the priority
  /// `except`.
  Entry first(const Pauses& pauses, std::optional<Priority> except = {}) const;
  /// Adds the train to its Timetable, if it has a frame to send.
  void enqueue(std::uint32_t slot);
  /// Removes the train from its Timetable and cancels its Run, so that its Cursor can be changed.
  Cursor& dequeue(std::uint32_t slot);
  /// Copies the gaps of the train's TrainShape into its Cursor.
  void set_pace(std::uint32_t slot);
  void plan_run(std::uint32_t slot);
  /// Takes the frames of Runs that are due by `latest_due`, and advances `interval` past them.
  /// Returns how many it took.
  template <bool gapless>
  std::size_t take_runs(Timetable& timetable, std::span<PrebuiltFrame> buffer,
                        SendInterval& interval, Time latest_due);

  Rate rate_;
  /// These two are indexed by slot.
  std::vector<Cursor> cursors_;
  std::vector<TrainConfig> configs_;
  /// These two are indexed by `template_index`.
  std::vector<FrameTemplate> templates_;
  std::vector<Packet> packets_;
  /// One Timetable for each priority.
  std::vector<Timetable> timetables_;
  /// A mask of the priorities that have ever had a train.
  unsigned used_priorities_ = 0;
};

}  // namespace rocelab
