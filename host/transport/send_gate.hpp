#pragma once

#include "engine/port.hpp"

namespace rocelab {

/// Sets the pace of a train that must stop and go, for a congestion window or to send bursts. An
/// engine can do neither, since a train's window is fixed and its frames are evenly spaced.
///
/// A change of pace never postpones the next frame, so the gate acts one frame ahead. When only one
/// more frame may leave, it gives the train the longest possible gap. Once that frame has left, the
/// train is *parked*, and a faster pace releases it. This is exact if the Port's round trip is
/// zero. Otherwise the frames of one round trip more get through.
class SendGate {
 public:
  /// `pace` is the one that the train was started with. `burst` is as NicBehaviour::pacing_burst.
  SendGate(Port& port, TrainId train, const TrainShape& shape, const Pace& pace,
           std::optional<Bytes> burst);

  /// Notes a frame of the train. Call `limit` afterwards.
  void on_sent(const Record& record);
  /// From `at` on, the train has this mean pace, and may send `room` more packets. An empty `room`
  /// is unlimited.
  void limit(const Pace& pace, std::optional<std::int64_t> room, Time at);

 private:
  /// The mean rate of the bursts, or nothing while frames are evenly spaced.
  std::optional<Rate> burst_rate() const;
  /// Reduces `debt_` by what the mean rate has allowed up to `time`.
  void pay_debt(Time time);
  /// The earliest time at which the pace lets a parked train send.
  Time next_due() const;
  /// Lets a parked train go on, if it may. Returns whether it did.
  bool release(Time at);
  void apply(Time at);

  Port& port_;
  TrainId train_;
  /// The time on the wire of the train's longest frame.
  Duration frame_time_;
  /// The wire bytes of the train's usual frame, and how many of those make a burst.
  std::size_t frame_bytes_;
  std::int64_t burst_frames_ = 1;

  Pace pace_;
  std::optional<std::int64_t> room_;
  /// The pace that the engine was last given, or nothing if that was the longest gap.
  std::optional<Pace> given_;
  bool parked_ = false;
  /// The first bit and the wire bytes of the latest frame.
  std::optional<Time> last_sent_;
  std::size_t last_bytes_ = 0;

  std::int64_t left_in_burst_ = 0;
  /// The wire bytes by which the train was ahead of its mean rate at `debt_time_`. The next burst
  /// starts when they are paid off.
  double debt_ = 0;
  Time debt_time_;
  Timer timer_;
};

}  // namespace rocelab
