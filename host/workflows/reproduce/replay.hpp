#pragma once

#include "workflows/analysis/analysis.hpp"
#include "workflows/scenario/scenario.hpp"

namespace rocelab::reproduce {

/// The result of a run, and the analysis of a capture of that run.
struct Replayed {
  RunResult result;
  analysis::Analysis analysis;
  /// Whether an event corrupted an ICRC.
  bool corrupted = false;
  /// Whether an event reordered a packet.
  bool reordered = false;
  /// Whether an event dropped an ACK.
  bool dropped_ack = false;
};

using FrameSink = std::function<void(Time, Octets)>;
/// Makes a Testbed whose tapped frames go to the sink. An empty sink means no tap.
using MakeTestbed = std::function<std::unique_ptr<Testbed>(FrameSink)>;

/// Where a run's frames are captured. An FPGA card's cable has no tap, so frames are rebuilt from
/// the tester's records instead. That requires the tester to be the sender or the receiver.
enum class FrameSource : std::uint8_t { tap, records };

/// Runs a scenario and analyses its frames. Throws as `run_scenario` does.
Replayed replay(const Scenario& scenario, const MakeTestbed& make_testbed, FrameSource source);

}  // namespace rocelab::reproduce
