#pragma once

#include <optional>

#include "common/units.hpp"

namespace rocelab {

/// What the algorithms other than DCQCN need besides the sender's traits. The defaults of TIMELY
/// are those of HPCC's simulator, and the defaults of Swift those of Google's Isekai.
struct SignalParameters {
  /// Below this round-trip time, TIMELY always raises the rate.
  Duration timely_low = 50us;
  /// Above this round-trip time, TIMELY always cuts the rate.
  Duration timely_high = 500us;
  /// The change of the round-trip time that counts as a gradient of 1.
  Duration timely_min_rtt = 20us;
  /// The weight of the newest change in the smoothed change of the round-trip time.
  double timely_gain = 0.875;
  /// TIMELY's additive increase. The default is a thousandth of the line rate.
  std::optional<Rate> timely_step;

  /// Swift's target for the round-trip time of a large window.
  Duration swift_target = 25us;
  /// The most by which Swift's target is longer for a small window.
  Duration swift_flow_scaling = 100us;
  /// TIMELY's and Swift's beta: the depth of a cut, for a given excess of delay.
  double delay_beta = 0.8;
  /// No single cut for delay removes more than this share of the rate or the window.
  double delay_max_cut = 0.5;

  /// DCTCP's g: the weight of the newest round trip in alpha.
  double dctcp_gain = 1.0 / 16;
  /// The first and largest window, and its increase in each round trip, in packets.
  std::uint32_t max_window = 256;
  std::uint32_t window_step = 1;

  /// The share of its rate or window that a QP keeps after a loss.
  double loss_cut = 0.5;
  /// The time between the increases of a rate that a loss has cut.
  Duration loss_increase_period = 300us;
};

}  // namespace rocelab
