#pragma once

#include "analysis/analysis.hpp"
#include "scenario/scenario.hpp"

namespace rocelab::reproduce {

/// A run, and what a capture of it shows.
struct Replayed {
  RunResult result;
  analysis::Analysis seen;
  /// An event spoilt an ICRC.
  bool corrupted = false;
};

using FrameSink = std::function<void(Time, Octets)>;
/// Makes a Testbed whose tap goes to the sink. An empty sink asks for no tap.
using MakeTestbed = std::function<std::unique_ptr<Testbed>(FrameSink)>;

/// Where the frames of a run are taken from. A card's cable has no tap, so the tester's records
/// stand in; they need it to be the sender or the receiver.
enum class Witness : std::uint8_t { tap, records };

/// Throws as `run_scenario` does.
Replayed replay(const Scenario& scenario, const MakeTestbed& make, Witness witness);

}  // namespace rocelab::reproduce
