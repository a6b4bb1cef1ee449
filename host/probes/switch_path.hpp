#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "connect/testbed.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

/// One frame's way through a switch.
struct Flight {
  /// Its last bit at the first port, and its first at the second.
  Time sent = end_of_time;
  std::optional<Time> arrived;
  bool marked = false;
};

/// Frames of one size, sent to a switch that was empty, and all that came of them.
struct Passage {
  /// With FCS.
  std::uint32_t size = 0;
  Psn first_psn;
  std::vector<Flight> frames;
  std::size_t arrived = 0;
  /// How many frames have either arrived or been passed by a later one.
  std::size_t settled = 0;
  /// The first bits of the switch's first pause frame, and of its last that said "resume".
  std::optional<Time> paused;
  std::optional<Time> resumed;
  /// The last bits of the tester's first and last pause frames.
  Time held;
  Time released;

  bool lost_any() const { return arrived < frames.size(); }
  /// Of a frame that arrived.
  Evidence evidence(std::size_t index) const;
};

/// The way through a switch from the tester's first port to its second, one Passage at a time.
class SwitchPath {
 public:
  /// With FCS. Frames come in steps of four bytes.
  struct Sizes {
    /// Of a SEND with no payload, before Ethernet pads it.
    std::uint32_t empty = 0;
    std::uint32_t least = 0;
    std::uint32_t most = 0;
  };
  /// From `Flight::sent` to `Flight::arrived` through an empty queue.
  struct Crossing {
    Duration low;
    Duration usual;
    Duration high;
  };

  /// Longer than any switch takes to act on a pause frame.
  static constexpr Duration pause_reaction = 20us;

  /// Times the crossing. Throws NoPath or Wedged if the switch forwards nothing.
  explicit SwitchPath(Rig& rig);
  SwitchPath(const SwitchPath&) = delete;
  SwitchPath& operator=(const SwitchPath&) = delete;
  ~SwitchPath();

  Rig& rig() const { return rig_; }
  Sizes sizes() const { return sizes_; }
  /// With all that a polling core has been late by.
  Crossing crossing() const;
  /// No frame takes longer than this to reach the queue.
  Duration latency() const;
  /// The shortest gap that the tester may keep between such frames.
  Duration least_gap(std::uint32_t size) const;

  std::uint8_t dscp() const { return dscp_; }
  void use(std::uint8_t dscp);

  /// Starts a Passage. Returns the first time that can be kept by so many commands.
  Time begin(std::uint32_t size, std::size_t commands = 8);
  void send(std::size_t count, Time start, Duration gap);
  /// Pauses every priority of the switch's way out, without a break.
  void hold(Time from, Time until);
  /// Pauses it `steps` times for `step`, and lets one frame out after each.
  void trickle(Time from, std::size_t steps, Duration step);
  const Passage& so_far() const { return passage_; }
  /// Waits until the switch is empty.
  Passage finish();

  /// Sends one frame.
  Passage cross(std::uint32_t size);
  /// Sends one frame into a pause that lasts `span`, or just long enough to tell.
  Passage cross_held(std::optional<Duration> span = {});
  /// Whether that frame came only when the pause was over.
  bool waited(const Passage& held) const;

 private:
  void on_first_port(const Record& record);
  void on_second_port(const Record& record);
  std::optional<std::size_t> index_of(const Record& record, std::size_t side) const;
  void stop_trains(std::size_t sent);
  void introduce();
  void time_crossing();
  Duration longest_crossing() const;
  /// Through an operating system, where no experiment counts on being on time, it is zero.
  Duration lateness() const;

  Rig& rig_;
  std::array<Qpn, 2> qps_{};
  Connection outward_;
  std::uint8_t dscp_ = 0;
  Sizes sizes_;
  Crossing crossing_{};
  Passage passage_;
  Psn next_psn_;
  std::size_t sent_ = 0;
  /// When the last of the tester's commands is over, and when a frame last arrived.
  Time busy_until_;
  Time last_arrival_;
  /// Each with the count of frames sent at which it is over.
  std::deque<std::pair<TrainId, std::size_t>> trains_;
  std::array<Subscription, 2> records_;
};

}  // namespace rocelab
