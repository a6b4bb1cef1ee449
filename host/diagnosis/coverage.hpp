#pragma once

#include "diagnosis/assessment.hpp"
#include "diagnosis/explanation.hpp"

namespace rocelab {

/// Which of a bench's traits and checks a verdict rests on. Each points into the Assessment.
struct Coverage {
  std::vector<const Finding*> judged;
  std::vector<const Finding*> not_judged;
};

/// With an `explanation`, a trait of which nothing is expected is judged too, if its twin has it.
Coverage coverage_of(const Assessment& assessment, const Explanation* explanation = nullptr);

}  // namespace rocelab
