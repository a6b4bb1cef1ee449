#pragma once

#include "probing/samples.hpp"

namespace rocelab {

/// The delays to the retransmission in one or more trials. A delay is empty if there was none.
using RetransmissionDelays = std::vector<std::optional<Sample>>;

/// The two kinds of trial that time a sender's reaction to a loss. Each call runs one or more, and
/// leaves out any in which the sender retransmitted before the stimulus.
struct ReactionTrials {
  /// Shows the sender a loss.
  std::function<RetransmissionDelays()> loss;
  /// Does all the same but hides the loss, so that only a timeout can cause a retransmission. It
  /// waits for one for the given time.
  std::function<RetransmissionDelays(Duration)> control;
  /// What shows the loss, as in "a NAK".
  std::string stimulus;
  /// How long `loss` waits.
  Duration wait{};
};

/// Returns the median delay of the reaction. No timeout code keeps every NIC from timing out, so a
/// delay counts as a reaction only if the control trials do not show it too. Throws Unmeasurable if
/// there is no reaction.
Measurement time_reaction(Rig& sender, const ReactionTrials& trials);

}  // namespace rocelab
