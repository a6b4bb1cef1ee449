#pragma once

#include "mechanisms/receive_path/parameters.hpp"
#include "workflows/diagnosis/incident.hpp"
#include "workflows/diagnosis/twin_runner.hpp"

namespace rocelab {

/// Host behaviour that was observed on the bench and is not a trait, but that can trigger a trait
/// of another device or QP: sending MigReq = 0, and running out of receive buffers. The twins must
/// copy it to reproduce the symptom.
class HostBehaviour {
 public:
  explicit HostBehaviour(const Incident& incident);

  /// Whether any receiver ran out of receive buffers.
  bool any_shortage() const;
  /// Wraps `make`, so that its twins have this behaviour whatever their traits.
  MakeTwins applied_to(MakeTwins make) const;

 private:
  /// One for each DUT.
  std::vector<ReceivePathParameters> hosts_;
};

}  // namespace rocelab
