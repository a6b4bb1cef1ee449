#pragma once

#include "workflows/diagnosis/assessment.hpp"
#include "workflows/diagnosis/command/substitution_document.hpp"
#include "workflows/diagnosis/impact.hpp"
#include "workflows/reproduce/command/reproduction_document.hpp"

namespace rocelab {

/// The result of `localize`.
struct Localization : Assessment {
  /// If a scenario or a capture gave a symptom, this explains it and decides the verdict.
  std::optional<Explanation> explanation;
  std::optional<ReproducedCapture> capture;
  /// One for each of the explanation's misbehaviours.
  std::vector<EvidenceFiles> evidence;
  /// Without a scenario or a capture: what each deviation costs.
  std::vector<Impact> impacts;
};

Document document_of(const Localization& localization, std::uint64_t seed);

}  // namespace rocelab
