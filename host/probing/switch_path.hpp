#pragma once

#include <deque>

#include "probing/switch_trial.hpp"
#include "testbed/testbed.hpp"

namespace rocelab {

/// Sends frames through a switch under test, from the tester's first port to its second, and can
/// pause the switch's egress port from the second. A trial is a call to `begin`, any calls to
/// `send` and `pause_egress`, and a call to `finish`.
class SwitchPath : private boost::noncopyable {
 public:
  /// Frame sizes in bytes, including the FCS. Frames can differ in steps of four bytes.
  struct Sizes {
    /// The size of a packet with no payload, before Ethernet pads it.
    std::uint32_t empty = 0;
    /// The size with a payload of four bytes.
    std::uint32_t smallest = 0;
    /// The size with a payload of 1 KiB, which fits the usual Ethernet MTU.
    std::uint32_t largest = 0;
  };
  /// The range of times from `TrialFrame::sent` to `TrialFrame::arrived` when the queue is empty.
  /// `usual` is the median.
  struct TransitTime {
    Duration low;
    Duration usual;
    Duration high;
  };

  /// An upper bound on the time that any switch takes to act on a pause frame.
  static constexpr Duration pause_reaction = 20us;

  /// Measures the transit time. Throws NoPath or Wedged if the switch forwards nothing.
  /// `verb` and `path_mtu` limit how large a frame can be.
  explicit SwitchPath(Rig& rig, Verb verb = Verb::send, std::uint32_t path_mtu = 1024);
  ~SwitchPath();

  Rig& rig() const { return rig_; }
  Sizes sizes() const { return sizes_; }
  /// The size of the IP packet in a frame of this size, which no VLAN tag changes.
  std::uint32_t packet_size(std::uint32_t frame_size) const;
  /// The transit time, with its bounds widened by any lateness of the tester's polling core.
  TransitTime transit() const;
  /// An upper bound on the time that a frame takes from the switch's ingress port to its queue.
  Duration latency() const;
  /// The shortest time between frames of this size that the link's rate and `max_rate` allow.
  Duration min_gap(std::uint32_t size) const;

  std::uint8_t dscp() const { return dscp_; }
  void set_dscp(std::uint8_t dscp);

  /// Starts a trial with frames of `size` bytes. Returns the earliest time that the engine can meet
  /// if it is given up to `commands` commands first.
  Time begin(std::uint32_t size, std::size_t commands = 8);
  /// Adds `count` frames to the trial, `gap` apart.
  void send(std::size_t count, Time start, Duration gap);
  /// Keeps these priorities of the switch's egress port paused from `from` to `until`.
  void pause_egress(Time from, Time until, Priorities priorities = all_priorities);
  /// Sends `count` frames of the trial's size and DSCP the other way, from the second port to the
  /// first. A trial may do this once.
  void send_reverse(std::size_t count, Time start, Duration gap);
  /// Like `pause_egress`, for the switch's port by which those frames leave.
  void pause_reverse(Time from, Time until);
  const SwitchTrial& current_trial() const { return trial_; }
  /// Waits until the switch is empty and its own pause has ended, and returns the trial's record.
  SwitchTrial finish();

  /// Runs a whole trial of one frame.
  SwitchTrial send_one(std::uint32_t size);
  /// Runs a trial of one frame while the egress port is paused for `span`. The default is just long
  /// enough to show whether the pause holds the frame back.
  SwitchTrial send_one_paused(std::optional<Duration> span = {},
                              Priorities priorities = all_priorities);
  /// Whether the frame of a `send_one_paused` trial arrived only after the pause had ended.
  bool was_held_by_pause(const SwitchTrial& trial) const;

 private:
  void on_first_port(const Record& record);
  void on_second_port(const Record& record);
  /// Returns the index in the trial of a frame that was recorded on the tester's port `side`.
  std::optional<std::size_t> index_of(const Record& record, std::size_t side) const;
  /// Starts a train of the trial's frames on the tester's port `side`.
  TrainId start_train(std::size_t side, std::size_t count, Time start, Duration gap);
  /// Sends pause frames, and then a resume frame, from the tester's port `side`.
  void send_pauses(std::size_t side, Time from, Time until, Priorities priorities);
  void stop_reverse_train();
  /// Frees the trains whose frames are all among the first `sent_count` of the trial.
  void stop_trains(std::size_t sent_count);
  void announce_second_port();
  void measure_transit();
  /// The tester's lag in sending and timestamping. It is zero through an operating system, where no
  /// experiment relies on exact timing.
  Duration lateness() const;

  Rig& rig_;
  Verb verb_;
  /// One QP on each of the tester's two ports.
  std::array<Qpn, 2> qps_{};
  /// The settings of the first port's QP, which sends the frames.
  Connection connection_;
  std::uint8_t dscp_ = 0;
  Sizes sizes_;
  TransitTime transit_{};
  SwitchTrial trial_;
  Psn next_psn_;
  /// How many of the current trial's frames have left the first port.
  std::size_t frames_sent_ = 0;
  /// When the tester's last scheduled command ends.
  Time busy_until_;
  /// When the latest frame arrived.
  Time last_arrival_;
  /// The running trains, each with the value of `frames_sent_` at which it is complete.
  std::deque<std::pair<TrainId, std::size_t>> trains_;
  std::optional<TrainId> reverse_train_;
  std::array<Subscription, 2> records_;
};

}  // namespace rocelab
