#pragma once

#include <optional>
#include <string>

#include "port/fpga/alveo_card.hpp"

namespace rocelab {

/// What a calibration holds for.
struct Calibrated {
  std::string card;
  std::string image;
  std::string fec;
};

/// A card's fixed delays, as `rocelab doctor` measured them.
struct Calibration {
  Calibrated subject;
  /// From a sent frame's stamp to that of the same frame, looped back within the transceivers; and
  /// the distance from the least such delay to the most.
  Duration loop{};
  Duration spread{};
  /// One way, if a cable was measured.
  std::optional<Duration> cable;

  /// No loop can tell the two directions apart, and a measured delay takes in both.
  MacDelay mac() const { return {loop / 2, loop - loop / 2, spread / 2}; }
};

/// Throws RunError if there is none at `path`, or it is not of `subject`.
Calibration read_calibration(const std::string& path, const Calibrated& subject);
void write_calibration(const std::string& path, const Calibration& calibration);

}  // namespace rocelab
