#pragma once

#include "workflows/diagnosis/assessment.hpp"
#include "workflows/diagnosis/explanation.hpp"

namespace rocelab {

/// Which of a bench's traits and checks a verdict is based on. The pointers refer to the
/// Assessment.
struct Coverage {
  std::vector<const Finding*> judged;
  std::vector<const Finding*> not_judged;
};

/// With an `explanation`, a measured trait counts as judged even if it has no expectation, because
/// the twins took its value into account.
Coverage coverage_of(const Assessment& assessment, const Explanation* explanation = nullptr);

}  // namespace rocelab
