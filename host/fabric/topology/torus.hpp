#pragma once

#include <string_view>
#include <vector>

#include "fabric/numbers.hpp"

namespace rocelab::fabric {

/// GPU y * width + x has four links out: to higher x, lower x, higher y and lower y.
class Torus {
 public:
  static constexpr unsigned directions = 4;

  Torus(unsigned width, unsigned height) : width_(width), height_(height) {}
  /// As in "8x8". Throws InputError.
  static Torus parse(std::string_view text);

  unsigned width() const { return width_; }
  unsigned height() const { return height_; }
  unsigned gpus() const { return width_ * height_; }
  unsigned links() const { return directions * gpus(); }
  Gpu end_of(Link link) const;
  unsigned distance(Gpu from, Gpu to) const;

  /// Appends the links along x, and then along y, each the short way. Half-way round, it goes
  /// upward if the first x and the last y add up to an even number, which splits such flows evenly.
  void route(Gpu from, Gpu to, std::vector<Link>& links) const;
  /// The first link of that route from `at` on, for a flow that began at `from`.
  Link next_link(Gpu from, Gpu at, Gpu to) const;

 private:
  unsigned width_;
  unsigned height_;
};

}  // namespace rocelab::fabric
