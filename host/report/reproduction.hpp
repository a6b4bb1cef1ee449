#pragma once

#include "report/report.hpp"
#include "reproduce/reproduction.hpp"

namespace rocelab {

/// A capture, and the scenario that was made of it.
struct Repeat {
  analysis::Analysis capture;
  reproduce::Reproduction reproduction;
  /// Where the scenario was written, if anywhere.
  std::optional<std::string> path;
  bool on_bench = false;
};

std::string to_text(const Repeat& repeat, const Provenance& provenance);
std::string to_json(const Repeat& repeat, const Provenance& provenance);
/// A verdict, with the capture that it is about.
std::string to_text(const Localization& localization, const Repeat& repeat,
                    const Provenance& provenance);
std::string to_json(const Localization& localization, const Repeat& repeat,
                    const Provenance& provenance);

}  // namespace rocelab
