#pragma once

#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

/// Reports the hosts that send their answers to another UDP port than 4791. The requester's NIC
/// does not take those for RoCEv2, so the rest of the analysis leaves them out too.
class MisdirectedAnswers {
 public:
  void add(const Dissection& frame, const FrameTime& now);
  void report(Analysis& analysis);

 private:
  struct Sender {
    Finding finding{FindingKind::wrong_udp_port};
    /// The UDP ports of its first such answer.
    std::uint16_t source_port = 0;
    std::uint16_t destination_port = 0;
  };

  std::map<IpAddress, Sender> senders_;
};

}  // namespace rocelab::analysis
