#pragma once

#include <cstdint>

namespace rocelab {

/// What a simulated NIC's port may do, and a tester's never does, since the RTL cannot.
struct Quirks {
  enum class CnpLimit : std::uint8_t { each_qp, each_peer_address, whole_port };

  bool ignores_icrc = false;
  CnpLimit cnp_limit = CnpLimit::each_qp;
  /// A CNP follows each sequence NAK, whatever the limit.
  bool cnp_with_nak = false;
  bool sends_migreq0 = false;
};

}  // namespace rocelab
