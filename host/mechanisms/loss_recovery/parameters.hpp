#pragma once

namespace rocelab {

struct LossRecoveryParameters {
  /// After a NAK, the sender retransmits only the packet that the NAK names.
  bool selective_repeat = false;
};

}  // namespace rocelab
