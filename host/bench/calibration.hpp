#pragma once

#include <optional>
#include <string>

#include "engine/fpga/alveo_card.hpp"

namespace rocelab {

/// The card, FPGA image and FEC mode for which a calibration is valid.
struct CalibrationKey {
  std::string card;
  std::string image;
  std::string fec;
};

/// A card's fixed delays, as `rocelab doctor` measured them.
struct Calibration {
  CalibrationKey key;
  /// The mean time from a frame's transmit timestamp to its receive timestamp, in transceiver
  /// loopback.
  Duration loop{};
  /// The longest such time minus the shortest.
  Duration spread{};
  /// The cable's one-way delay, if it was measured.
  std::optional<Duration> cable;

  /// Splits the loopback delay evenly between transmit and receive. A loopback cannot separate the
  /// two, but the split does no harm, since every measured delay includes both.
  MacDelay mac() const { return {loop / 2, loop - loop / 2, spread / 2}; }
};

/// Throws RunError if the file does not exist, or was made for a different card, image or FEC.
Calibration read_calibration(const std::string& path, const CalibrationKey& key);
void write_calibration(const std::string& path, const Calibration& calibration);

}  // namespace rocelab
