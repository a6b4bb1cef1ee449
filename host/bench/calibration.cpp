#include "bench/calibration.hpp"

#include <filesystem>

#include "base/files.hpp"
#include "config/document.hpp"

namespace rocelab {
namespace {

constexpr const char* cure = "run rocelab doctor on this bench";

std::string exactly(Duration duration) {
  return fmt::format("{}.{:03}ns", duration / 1ns, (duration % 1ns).count());
}

}  // namespace

Calibration read_calibration(const std::string& path, const Calibrated& subject) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    throw RunError("the card's own delay is not known, since there is no {}; {}", path, cure);
  }
  const Setting file = Setting::read(path);
  file.allow_only({"format", "card", "image", "fec", "loop", "spread", "cable"},
                  "a key of a calibration");
  check_format(file);
  for (const auto& [key, wanted] :
       {std::pair{"card", subject.card}, {"image", subject.image}, {"fec", subject.fec}}) {
    const Setting found = file.require(key, '"' + wanted + '"');
    if (found.text() != wanted) {
      throw RunError("{}: was {} for this calibration, and is now {}; {}", found.place(),
                     found.text(), wanted, cure);
    }
  }
  Calibration calibration{subject, file.require("loop", "\"200ns\"").duration(),
                          file.require("spread", "\"10ns\"").duration()};
  if (const auto cable = file.find("cable")) calibration.cable = cable->duration();
  return calibration;
}

void write_calibration(const std::string& path, const Calibration& calibration) {
  const auto& [subject, loop, spread, cable] = calibration;
  OutputFile file(path, FileKind::calibration, Writing::update);
  file.write(fmt::format(
      "# Written by rocelab doctor.\nformat = 1\ncard = \"{}\"\nimage = \"{}\"\nfec = \"{}\"\n"
      "loop = \"{}\"\nspread = \"{}\"\n",
      subject.card, subject.image, subject.fec, exactly(loop), exactly(spread)));
  if (cable) file.write(fmt::format("cable = \"{}\"\n", exactly(*cable)));
  file.commit();
}

}  // namespace rocelab
