#pragma once

#include "mechanisms/receive_path/parameters.hpp"
#include "workflows/diagnosis/incident.hpp"

namespace rocelab {

/// Host behaviour that was observed on the bench and is not a trait, but that can trigger a trait
/// of another device or QP: sending MigReq = 0, and running out of receive buffers. The twins must
/// copy it to reproduce the symptom.
class HostBehaviour {
 public:
  explicit HostBehaviour(const Incident& incident);

  /// Whether any receiver ran out of receive buffers.
  bool any_shortage() const;
  bool has_shortage(std::size_t dut) const { return hosts_[dut].receive_buffers.has_value(); }
  TwinSet applied_to(TwinSet twins) const;

 private:
  /// One for each DUT.
  std::vector<ReceivePathParameters> hosts_;
};

}  // namespace rocelab
