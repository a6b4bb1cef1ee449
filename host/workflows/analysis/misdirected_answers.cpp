#include "workflows/analysis/misdirected_answers.hpp"

#include "workflows/analysis/display_filter.hpp"

namespace rocelab::analysis {

void MisdirectedAnswers::add(const Dissection& frame, const FrameTime& now) {
  constexpr std::size_t max_senders = 4096;
  const IpAddress source(frame.source);
  if (senders_.size() == max_senders && !senders_.contains(source)) return;
  senders_
      .try_emplace(source, Sender{.source_port = frame.source_port,
                                  .destination_port = frame.destination_port})
      .first->second.finding.note({now}, frame.packet.psn);
}

void MisdirectedAnswers::report(Analysis& analysis) {
  std::uint64_t count = 0;
  for (auto& [address, sender] : senders_) {
    // A network may run RoCEv2 on a port of its own. It then has no requests to port 4791.
    if (analysis.roce_frames == 0 && sender.source_port != roce_udp_port) continue;
    Finding& finding = analysis.findings.emplace_back(std::move(sender.finding));
    count += finding.count;
    finding.text = fmt::format(
        "{} sent an answer to the wrong UDP port {}, first from port {} to port {}. RoCEv2 goes to "
        "port {} in both directions, so the requester's NIC ignores these answers.",
        to_text(address), times_text(finding.count), sender.source_port, sender.destination_port,
        roce_udp_port);
    finding.filter =
        fmt::format("{} && udp.dstport != {}", filter_of(address, "src"), roce_udp_port);
  }
  if (count > 0) {
    analysis.warnings.push_back(
        fmt::format("ACKs and other answers that go to another UDP port than {} are left out of "
                    "their connections: {}.",
                    roce_udp_port, count));
  }
}

}  // namespace rocelab::analysis
