#pragma once

#include "common/result/document.hpp"
#include "engine/timing_quality.hpp"

namespace rocelab {

/// How a result was measured: what a reader needs in order to repeat it and to trust it.
struct Provenance {
  std::string engine;
  std::uint64_t seed = 0;
  /// How well the `dpdk` engine kept time, over all the command's experiments.
  std::optional<TimingQuality> timing_quality;
  /// Why the tester was taken to be in place (behind a switch that carries other traffic), if the
  /// bench file does not say so.
  std::optional<std::string> in_place_reason;
};

/// The members with which a measurement's JSON starts.
Json json_of(const Provenance& provenance);

/// Adds the section with which a measurement's document ends.
void add_provenance(Document& document, const Provenance& provenance);

}  // namespace rocelab
