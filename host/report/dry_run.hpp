#pragma once

#include "report/document.hpp"
#include "report/report.hpp"

namespace rocelab {

/// What `probe`, `localize` or `qualify` would do.
struct DryRun {
  /// An experiment or a scenario.
  struct Step {
    /// The traits that it measures, or the scenario's name.
    Words checks;
    std::optional<DeviceId> device;
    /// What it would put on the wire, or else why it would not be run.
    std::string traffic;
    std::optional<std::string> skipped;
    Words commands;
  };

  Network limits;
  /// The most that the tester, or a device that it sets going, would send.
  Rate peak_rate;
  std::vector<Step> steps;
  Words notes;
};

Document document_of(const DryRun& run, const Provenance& provenance);

}  // namespace rocelab
