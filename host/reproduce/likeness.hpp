#pragma once

#include "reproduce/casting.hpp"
#include "reproduce/replay.hpp"

namespace rocelab::reproduce {

/// How a run compares with the capture that it is to repeat.
struct Likeness {
  /// The kinds of the cast's findings.
  std::vector<analysis::Kind> back;
  std::vector<analysis::Kind> missing;
  /// Those of `back` whose delays are far from the capture's.
  std::vector<analysis::Kind> mistimed;
  /// The mean logarithm of the ratio of like flows' goodputs, either way.
  double pace = 0;
  /// Zero for a run that is like the capture in every figure. It serves only to rank runs.
  double distance = 0;
};

/// Times of `live` hosts vary too much to be ranked by.
Likeness likeness_of(const analysis::Analysis& capture, const Cast& cast, const Replayed& run,
                     bool live);

/// Whether the run's own findings or counts show a kind.
bool shows(const Replayed& run, analysis::Kind kind);
/// Whether a kind is a judgement of rates or latencies, which another capture point may not repeat.
bool is_judgement(analysis::Kind kind);

}  // namespace rocelab::reproduce
