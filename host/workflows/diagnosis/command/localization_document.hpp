#pragma once

#include "workflows/diagnosis/assessment.hpp"
#include "workflows/diagnosis/explanation.hpp"
#include "workflows/reproduce/command/reproduction_document.hpp"

namespace rocelab {

/// The result of `localize`.
struct Localization : Assessment {
  /// If a scenario or a capture gave a symptom, this explains it and decides the verdict.
  std::optional<Explanation> explanation;
  std::optional<ReproducedCapture> capture;
};

Document document_of(const Localization& localization, std::uint64_t seed);

}  // namespace rocelab
