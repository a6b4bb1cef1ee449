#include "bench/calibration.hpp"

#include <filesystem>

#include "common/config/setting.hpp"
#include "common/files.hpp"

namespace rocelab {
namespace {

constexpr const char* cure = "run rocelab doctor on this bench";

/// Formats a duration to the picosecond. `to_text` would round it to four digits.
std::string exact_text(Duration duration) {
  return fmt::format("{}.{:03}ns", duration / 1ns, (duration % 1ns).count());
}

}  // namespace

Calibration read_calibration(const std::string& path, const CalibrationKey& key) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    throw RunError("the card's own delay is not known, since there is no {}; {}", path, cure);
  }
  const Setting file = Setting::read(path);
  file.allow_only({"format", "card", "image", "fec", "loop", "spread", "cable"},
                  "a key of a calibration");
  check_format(file);
  for (const auto& [name, wanted] :
       {std::pair{"card", key.card}, {"image", key.image}, {"fec", key.fec}}) {
    const Setting found = file.require(name, '"' + wanted + '"');
    if (found.text() != wanted) {
      throw RunError("{}: was {} for this calibration, and is now {}; {}", found.place(),
                     found.text(), wanted, cure);
    }
  }
  Calibration calibration{key, file.require("loop", "\"200ns\"").duration(),
                          file.require("spread", "\"10ns\"").duration()};
  if (const auto cable = file.find("cable")) calibration.cable = cable->duration();
  return calibration;
}

void write_calibration(const std::string& path, const Calibration& calibration) {
  const auto& [key, loop, spread, cable] = calibration;
  OutputFile file(path, FileKind::calibration, WriteMode::update);
  file.write(fmt::format(
      "# Written by rocelab doctor.\nformat = 1\ncard = \"{}\"\nimage = \"{}\"\nfec = \"{}\"\n"
      "loop = \"{}\"\nspread = \"{}\"\n",
      key.card, key.image, key.fec, exact_text(loop), exact_text(spread)));
  if (cable) file.write(fmt::format("cable = \"{}\"\n", exact_text(*cable)));
  file.commit();
}

}  // namespace rocelab
