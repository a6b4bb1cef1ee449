#pragma once

#include <span>
#include <vector>

#include "wire/pause.hpp"
#include "wire/units.hpp"

namespace rocelab {

/// What one QP would send.
struct Demand {
  Priority priority = 0;
  Rate rate;
};

/// The most that each may send, where every priority that has a QP keeps to an equal share of the
/// line, whatever the others leave. Within a priority, the QPs share fairly.
std::vector<Rate> class_shares(std::span<const Demand> demands, Rate line_rate);

}  // namespace rocelab
