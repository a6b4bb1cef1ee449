#pragma once

#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// How the GPUs along one axis of a Grid are connected: in a ring, through a switch, or in a full
/// mesh.
struct Dimension {
  enum class Shape : std::uint8_t { ring, star, full };

  Shape shape = Shape::ring;
  std::uint32_t size = 2;
  LinkSpec spec;
};

/// A multi-dimensional grid of relaying GPUs. GPUs whose coordinates differ in only one dimension
/// are connected in that dimension's shape. The first coordinate varies fastest in the GPU
/// numbering. For example, a torus is two rings, and every dimension of a hypercube has size 2.
using Grid = std::vector<Dimension>;

/// Throws InputError if the grid has too many nodes or cables.
Blueprint blueprint_of(const Grid& grid);

/// Recognises a topology as a grid, if it has exactly a grid's cables.
std::optional<Grid> as_grid(const Topology& topology);

}  // namespace rocelab::fabric
