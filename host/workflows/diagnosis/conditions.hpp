#pragma once

#include "workflows/diagnosis/substitution.hpp"

namespace rocelab {

/// What a blamed device needs of the traffic to show its symptom.
struct Conditions {
  /// A property of the scenario, and the other value that was tried in its place.
  struct Condition {
    /// The key of a flow, such as "verb", or else "flow" or "event" for a whole table.
    std::string key;
    std::string value;
    /// Empty if the table was removed.
    std::string tried;
    /// Whether the symptom went away with that change.
    bool matters = false;
  };

  /// The smallest and plainest scenario that still showed the symptom. It has no asserts.
  ScenarioDraft scenario;
  std::vector<Condition> conditions;
};

/// Simplifies the scenario step by step, on the culprit itself. A step stays if the culprit is
/// still clearly worse than `control`, which plays the same simpler scenario.
Conditions find_conditions(const LineupPlayer& player, const Culprit& culprit, Control control);

}  // namespace rocelab
