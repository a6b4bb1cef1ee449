#pragma once

#include <string_view>
#include <vector>

#include "fabric/types.hpp"

namespace rocelab::fabric {

/// The geometry of a 2D torus. The GPU at (x, y) has the index y * width + x. GPU g has the
/// outgoing links 4g to 4g + 3, in the directions +x, -x, +y and -y. This numbering of links is not
/// Topology's.
class Torus {
 public:
  static constexpr unsigned directions = 4;

  Torus(unsigned width, unsigned height) : width_(width), height_(height) {}
  /// Parses a size such as "8x8". Throws InputError.
  static Torus parse(std::string_view text);

  unsigned width() const { return width_; }
  unsigned height() const { return height_; }
  unsigned gpus() const { return width_ * height_; }
  unsigned links() const { return directions * gpus(); }
  Gpu end_of(Link link) const;
  unsigned distance(Gpu from, Gpu to) const;

  /// Appends the dimension-order route: first along x and then along y, the shorter way round each
  /// ring. If both ways are equally long, the route goes in the + direction when the source's x
  /// plus the destination's y is even. That splits such flows evenly.
  void route(Gpu from, Gpu to, std::vector<Link>& links) const;
  /// The link by which the route from `from` to `to` leaves the GPU `at`.
  Link next_link(Gpu from, Gpu at, Gpu to) const;

 private:
  unsigned width_;
  unsigned height_;
};

}  // namespace rocelab::fabric
