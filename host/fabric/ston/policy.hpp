#pragma once

#include <cstdint>

#include "common/text.hpp"

namespace rocelab::fabric {

/// Whether the AlltoAlls of different jobs overlap in time. That depends on compute times, which
/// are unknown, so the two extremes are modelled.
enum class Phases : std::uint8_t {
  /// Each job communicates while all the others compute.
  apart,
  /// All jobs communicate at the same time.
  together,
};

inline Words phases_names() { return {"apart", "together"}; }

/// How a cluster places, wires and routes its jobs.
struct Policy {
  /// Users know `fixed` as "static", which is a C++ keyword.
  enum class Kind : std::uint8_t { fixed, fixed_spread, ston, best };
  /// The three mechanisms of the policy `ston`. With all of them switched off, it equals `fixed`.
  enum class Part : std::uint8_t { placement, mapping, forwarding };

  static Words kind_names() { return {"static", "static-spread", "ston", "best"}; }
  static Words part_names() { return {"placement", "mapping", "forwarding"}; }

  Kind kind = Kind::ston;
  /// A bit for each Part that is switched off.
  std::uint8_t without = 0;
  /// The phase model that the policy `best` optimizes for.
  Phases phases = Phases::apart;

  bool has(Part part) const {
    return kind == Kind::ston && (without >> static_cast<unsigned>(part) & 1) == 0;
  }
  void leave_out(Part part) {
    without |= static_cast<std::uint8_t>(1U << static_cast<unsigned>(part));
  }

  Words parts_left_out() const {
    Words names;
    for (std::size_t part = 0; part < part_names().size(); ++part) {
      if ((without >> part & 1) != 0) names.push_back(part_names()[part]);
    }
    return names;
  }
  std::string kind_name() const { return kind_names()[static_cast<std::size_t>(kind)]; }
  std::string name() const {
    return kind_name() + (without != 0 ? " without " + join(parts_left_out(), ", ") : "");
  }
};

}  // namespace rocelab::fabric
