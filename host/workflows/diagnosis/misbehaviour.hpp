#pragma once

#include "workflows/diagnosis/conditions.hpp"
#include "workflows/diagnosis/divergence.hpp"

namespace rocelab {

/// What a blamed device did, where no trait explains it.
struct Misbehaviour {
  LineupTrial trial;
  /// A sentence on why no trait is named.
  std::string remark;
  /// These are empty if the bench has nothing sound to compare the device with. The recordings are
  /// also empty if it has no tap.
  std::optional<Conditions> conditions;
  TappedRun faulty_run;
  TappedRun sound_run;
  std::optional<Divergence> divergence;
};

/// Shrinks the scenario against the culprit, and records the result on it and on its control.
Misbehaviour describe_misbehaviour(const LineupPlayer& player, const Culprit& culprit,
                                   std::string remark);

}  // namespace rocelab
