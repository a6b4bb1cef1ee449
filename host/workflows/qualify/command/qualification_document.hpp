#pragma once

#include "workflows/common/provenance.hpp"
#include "workflows/diagnosis/command/assessment_document.hpp"

namespace rocelab {

/// The result of `qualify`.
struct Qualification : Assessment {
  /// The name of the profile or the baseline.
  std::string against;
  bool quick = false;
};

Document document_of(const Qualification& qualification);
std::string to_junit(const Qualification& qualification, const Provenance& provenance);

}  // namespace rocelab
