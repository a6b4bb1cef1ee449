#pragma once

#include "diagnosis/verdict.hpp"
#include "traits/survey.hpp"

namespace rocelab {

enum class Relation : std::uint8_t {
  /// The intervals agree within the tolerance.
  same,
  /// They are further apart than it.
  differs,
  /// One is too wide to tell, or a measurement failed.
  undecided,
  only_a,
  only_b,
  /// Both lack a value for the same good reason, or have only bounds that are alike.
  neither,
};

/// In the order of the enumeration.
Words relation_names();

/// Null stands for a trait that a side leaves out.
Relation relate(Trait trait, const Measurement* a, const Measurement* b);

/// Two goodputs count as the same within this share.
inline constexpr double goodput_tolerance = 0.1;

struct Comparison {
  struct Row {
    /// The trait's or the scenario's.
    std::string name;
    /// As the first side that has it names it. Empty for a user's scenario.
    std::optional<DeviceId> device;
    std::optional<Trait> trait;
    std::array<std::optional<Measurement>, 2> measurements;
    /// What each side found. Empty if it has nothing.
    std::array<std::string, 2> texts;
    Relation relation = Relation::same;
  };
  /// A fact or a counter's change in which two hosts differ. It decides nothing.
  struct HostDifference {
    DeviceId device;
    std::string name;
    std::array<std::string, 2> texts;
  };

  std::array<std::string, 2> paths;
  std::vector<Row> rows;
  std::vector<HostDifference> hosts;

  std::size_t count(Relation relation) const;
  /// `differs` if any row does; `same` if some row is, and none is undecided.
  Relation overall() const;
};

/// Devices are paired by name, or as the only ones of their role.
Comparison compare(const Survey& a, const Survey& b);

}  // namespace rocelab
