#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rocelab::fabric {

using Gpu = std::uint32_t;
/// One direction of a cable.
using Link = std::uint32_t;

struct Description {
  std::uint64_t gpus = 0;
  std::uint64_t switches = 0;
  std::uint64_t cables = 0;
  std::uint64_t diameter_links = 0;
  /// Over ordered pairs of distinct GPUs.
  double mean_path_links = 0;
};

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

  Description describe() const;

 private:
  unsigned width_;
  unsigned height_;
};

/// As in "torus:8x8". Throws InputError.
Torus parse_topology(std::string_view text);

}  // namespace rocelab::fabric
