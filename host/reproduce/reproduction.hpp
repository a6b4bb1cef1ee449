#pragma once

#include "reproduce/likeness.hpp"

namespace rocelab::reproduce {

/// Plays a scenario on the stage, with the seed that is `draw` after its own. Throws as
/// `run_scenario` does.
using Player = std::function<Replayed(const Scenario&, std::uint64_t draw)>;

struct Reproduction {
  Draft draft;
  /// The scenario file.
  std::string text;
  /// Of the last run that had all the flows, and of the draft as it is now.
  Likeness likeness;
  Replayed whole;
  Replayed last;
  /// Of the whole.
  std::size_t qps = 0;
  std::size_t events = 0;
  Rate captured_goodput;
  Rate played_goodput;
  std::size_t runs = 0;
  std::uint64_t draw = 0;

  /// Why the run is not like the capture, if it is not.
  std::optional<std::string> failing;
};

/// Finds the plainest scenario whose run on the stage is like the capture. `name` is the capture's.
/// Throws InputError if none can be played.
Reproduction fit(const analysis::Analysis& capture, const std::string& name, const Stage& stage,
                 const Player& play);

/// Takes away QPs, events and messages for as long as the findings stay.
void shrink(Reproduction& reproduction, const analysis::Analysis& capture, const Player& play);

/// Throws InputError.
Scenario scenario_of(const std::string& text);

}  // namespace rocelab::reproduce
