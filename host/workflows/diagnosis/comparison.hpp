#pragma once

#include "traits/survey.hpp"
#include "workflows/diagnosis/verdict.hpp"

namespace rocelab {

/// How a check's results in two surveys, A and B, relate.
enum class Relation : std::uint8_t {
  /// The intervals agree within the tolerance.
  same,
  /// The intervals are further apart than the tolerance, or a response curve differs.
  differs,
  /// An interval is too wide to tell, or a measurement failed.
  undecided,
  only_a,
  only_b,
  /// Both lack a value for the same reason, which is not a failed measurement or a wedged device.
  /// Or both have only a similar lower bound.
  neither,
};

/// Compares two measurements of a trait. `a` or `b` is null if that survey lacks the trait.
Relation relate(Trait trait, const Measurement* a, const Measurement* b);

/// Two goodputs count as equal if they differ by no more than this fraction.
inline constexpr double goodput_tolerance = 0.1;

/// The comparison of two surveys, with a row for each trait and scenario.
struct Comparison {
  struct Row {
    /// The name of the trait or of the scenario.
    std::string name;
    /// The device as A names it, or as B does if A lacks it. Empty for a user's scenario.
    std::optional<DeviceId> device;
    std::optional<Trait> trait;
    std::array<std::optional<Measurement>, 2> measurements;
    /// Each survey's result as text. Empty if that survey has none.
    std::array<std::string, 2> texts;
    Relation relation = Relation::same;
  };
  /// A host property or a counter's change that differs between the surveys. It is informational
  /// only.
  struct HostDifference {
    DeviceId device;
    std::string name;
    std::array<std::string, 2> texts;
  };

  /// The files of A and B. Every array of two here has A first.
  std::array<std::string, 2> paths;
  std::vector<Row> rows;
  std::vector<HostDifference> hosts;

  std::size_t count(Relation relation) const;
  /// `differs` if any row differs. `same` if at least one row is the same and none is undecided.
  Relation overall() const;
};

/// Devices are paired by name. A device that is the only one of its role is paired whatever its
/// name.
Comparison compare(const Survey& a, const Survey& b);

}  // namespace rocelab
