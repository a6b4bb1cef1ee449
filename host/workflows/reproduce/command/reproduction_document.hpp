#pragma once

#include "workflows/common/provenance.hpp"
#include "workflows/reproduce/reproduction.hpp"

namespace rocelab {

/// A capture, and the scenario that was fitted to it.
struct ReproducedCapture {
  analysis::Analysis analysis;
  reproduce::Reproduction reproduction;
  /// The charts of the capture's frames, if there will be a page.
  Charts charts;
  /// Where the scenario was written, if anywhere.
  std::optional<std::string> path;
  /// False if the scenario was played on the reference devices.
  bool on_bench = false;
};

Document document_of(const ReproducedCapture& capture, Provenance provenance);
/// Shows each kind of finding in the capture beside the same kind in the scenario's run.
Table capture_against_run(const ReproducedCapture& capture);
Json reproduction_json(const ReproducedCapture& capture, std::uint64_t seed);

}  // namespace rocelab
