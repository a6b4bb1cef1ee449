#pragma once

#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

struct Dimension {
  enum class Shape : std::uint8_t { ring, star, full };

  Shape shape = Shape::ring;
  std::uint32_t size = 2;
  LinkTerms terms;
};

/// GPUs with a coordinate in each dimension, the first counting fastest. Those that differ in one
/// coordinate alone are joined in that dimension's shape, and they relay. A torus is two rings, and
/// a hypercube has dimensions of two.
using Grid = std::vector<Dimension>;

/// Throws InputError past a limit.
Blueprint blueprint_of(const Grid& grid);

/// The grid that has exactly these cables, if there is one.
std::optional<Grid> as_grid(const Topology& topology);

}  // namespace rocelab::fabric
