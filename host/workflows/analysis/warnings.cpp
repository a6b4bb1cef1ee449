#include "workflows/analysis/warnings.hpp"

#include <fmt/format.h>

#include "workflows/analysis/alignment/aligner.hpp"

namespace rocelab::analysis {
namespace {

using Protocol = Dissection::Protocol;
using Layer = Protocol::Layer;

constexpr Protocol ultra_ethernet{Layer::udp, 4793};
constexpr Protocol mrc{Layer::udp, 4971};

std::uint64_t frames_of(const Analysis& found, const Protocol& protocol) {
  const auto entry = found.other_frames.find(protocol);
  return entry != found.other_frames.end() ? entry->second : 0;
}

/// If every ICRC is wrong and yet the packets were acknowledged, the capture was rewritten after
/// the fact. The bad ICRCs are then a warning, and not a finding.
void handle_rewritten_capture(Analysis& found) {
  const bool answered = std::ranges::any_of(
      found.flows, [](const Flow& flow) { return flow.requests_seen && flow.answers_seen; });
  if (found.icrc.ok > 0 || found.icrc.bad == 0 || !answered) return;
  std::erase_if(found.findings,
                [](const Finding& finding) { return finding.kind == FindingKind::bad_icrc; });
  found.warnings.emplace_back(
      "Every ICRC is wrong, yet the packets were answered: the capture has been rewritten, as by "
      "an anonymiser.");
}

/// Says what the capture holds in place of readable RoCEv2.
void handle_unreadable_capture(Analysis& found) {
  Words parts;
  std::uint64_t rest = found.frames;
  const auto add = [&](std::uint64_t count, const std::string& what) {
    if (count > 0) parts.push_back(fmt::format("{} of {}", count, what));
    rest -= std::min(rest, count);
  };
  add(found.capture.unreadable, "RoCEv2 that are cut off in their headers");
  add(found.mrc_frames, "MRC");
  add(found.unsupported.opcode - found.mrc_frames, "RoCEv2 with an RD, XRC or unknown opcode");
  add(found.totals.pfc_frames + found.capture.doubled, "PFC");
  for (const auto& [protocol, count] : most_common_protocols(found)) add(count, name_of(protocol));
  add(rest, "other kinds");
  found.undecided =
      found.frames == 0
          ? "the capture has no frame"
          : fmt::format("the capture has no readable RoCEv2. Its frames are {}", join(parts, ", "));
  if (found.roce_frames + found.totals.pfc_frames + frames_of(found, ultra_ethernet) +
          frames_of(found, mrc) ==
      0) {
    found.warnings.emplace_back(
        "There is no RoCEv2 frame. An RNIC's frames bypass its host's kernel: capture on a mirror "
        "port, or on the RDMA device.");
  }
}

/// The reordering of the flows in which it drew no NAK.
std::string harmless_reordering_text(const Analysis& found) {
  Reordering all;
  for (const Flow& flow : found.flows) {
    if (flow.reordering.naks == 0) all.add(flow.reordering);
  }
  return fmt::format(
      "Packets that were reordered, by up to {} PSNs and {}, and drew no NAK{}", all.max_depth,
      to_text(all.max_delay),
      all.max_delay >= 100us
          ? " (the capture cannot tell one so late from a retransmission after a short timeout)"
          : "");
}

}  // namespace

std::string name_of(const Protocol& protocol) {
  static const std::map<Protocol, const char*> names{
      {{Layer::link, 247}, "InfiniBand"},
      {{Layer::ethertype, 0x0800}, "IPv4"},
      {{Layer::ethertype, 0x0806}, "ARP"},
      {{Layer::ethertype, 0x86dd}, "IPv6"},
      {{Layer::ethertype, 0x8809}, "LACP"},
      {{Layer::ethertype, 0x8847}, "MPLS"},
      {{Layer::ethertype, 0x88cc}, "LLDP"},
      {{Layer::ethertype, 0x88e5}, "MACsec"},
      {{Layer::ethertype, 0x88f7}, "PTP"},
      {{Layer::ethertype, 0x8915}, "RoCE v1"},
      {{Layer::ip, 1}, "ICMP"},
      {{Layer::ip, 6}, "TCP"},
      {{Layer::ip, 50}, "IPsec"},
      {{Layer::ip, 58}, "ICMPv6"},
      {{Layer::udp, roce_udp_port}, "RoCEv2 to another port"},
      {ultra_ethernet, "Ultra Ethernet"},
      {mrc, "MRC"}};
  constexpr std::array formats{"link type {}", "EtherType {:#06x}", "IP protocol {}",
                               "GRE type {:#06x}", "UDP port {}"};
  const std::string number = fmt::format(
      fmt::runtime(formats.at(static_cast<std::size_t>(protocol.layer))), protocol.number);
  const auto name = names.find(protocol);
  return name == names.end() ? number : fmt::format("{} ({})", number, name->second);
}

std::vector<std::pair<Protocol, std::uint64_t>> most_common_protocols(const Analysis& analysis) {
  constexpr std::size_t max_listed = 12;
  std::vector<std::pair<Protocol, std::uint64_t>> all(analysis.other_frames.begin(),
                                                      analysis.other_frames.end());
  std::ranges::stable_sort(all, std::greater(), &std::pair<Protocol, std::uint64_t>::second);
  all.resize(std::min(all.size(), max_listed));
  return all;
}

void add_warnings(Analysis& analysis, const Doubts& doubts) {
  handle_rewritten_capture(analysis);
  const auto warn = [&](std::uint64_t count, const std::string& text) {
    if (count > 0) analysis.warnings.push_back(fmt::format("{}: {}.", text, count));
  };
  const auto& capture = analysis.capture;
  const auto& unsupported = analysis.unsupported;
  warn(unsupported.roce_v1, "RoCE v1 is not supported; frames left out");
  warn(unsupported.infiniband, "Native InfiniBand is not supported; frames left out");
  warn(unsupported.link_type, "A link type is not supported; frames left out");
  warn(frames_of(analysis, ultra_ethernet), "Ultra Ethernet is not supported; frames left out");
  warn(analysis.mrc_frames + frames_of(analysis, mrc),
       "MRC (Multipath Reliable Connection) is not supported; frames left out");
  warn(unsupported.opcode - analysis.mrc_frames,
       "RD, XRC and unknown opcodes are not supported; frames left out");
  for (const auto& [protocol, count] : most_common_protocols(analysis)) {
    if (protocol.layer == Layer::gre)
      warn(count, name_of(protocol) + " is not supported, and may hide RoCEv2; frames left out");
  }
  warn(capture.unreadable, "Capture at least 128 bytes of each frame; truncated headers");
  warn(capture.dropped_by_capturer, "Frames that the file says were dropped in capturing");
  warn(capture.dropped_by_mirror, "Frames that ERSPAN's sequence numbers show to be missing");
  warn(analysis.totals.missed_by_capture,
       "Packets that the capture missed, and the network did not");
  warn(capture.unexplained,
       "Missing packets, where the capture cannot tell whether it or the network lost them");
  warn(capture.doubled, "Frames that the capture holds twice, and that are counted once");
  warn(capture.reordered, harmless_reordering_text(analysis));
  const auto fell_silent = [&](const Flow& flow) {
    return flow.ends_unanswered && analysis.duration - flow.span.until.time_since_epoch() >= 1s;
  };
  warn(static_cast<std::uint64_t>(std::ranges::count_if(analysis.flows, fell_silent)),
       "Flows whose last request is neither answered nor retransmitted in a second, where the "
       "capture cannot tell a failed QP from an ACK that it missed");
  warn(doubts.ambiguous_naks,
       "Requests to retransmit, where the capture cannot tell a loss from more reordering");
  warn(doubts.unanswered_marks,
       "CE marks without a CNP, where a capture with holes cannot tell whether one was sent");
  warn(static_cast<std::uint64_t>(
           std::ranges::count(analysis.connections, Pairing::guess, &Connection::pairing)),
       "Connections whose two directions are paired by a guess, since their PSNs and ports are "
       "alike");
  const std::string frames = fmt::format("{}", fmt::join(capture.clock.frames, ", "));
  warn(capture.clock.back + capture.clock.forward,
       fmt::format(
           "Delays are not measured across frame {}, where the clock {}; occurrences", frames,
           capture.clock.forward == 0 ? "steps back"
                                      : "steps, or all traffic stalls for no visible reason"));
  if (doubts.flows_with_unmatched_copies > 0) {
    analysis.undecided = fmt::format(
        "the copies that two taps made of a packet are over {} frames apart, and cannot be "
        "matched. "
        "Analyse each tap alone, or shift its clock with editcap -t",
        Aligner::window_frames / 2);
    warn(doubts.flows_with_unmatched_copies,
         "Flows that are not judged, since their copies cannot be matched");
  }
  if (analysis.analysed_frames == 0 && analysis.findings.empty())
    handle_unreadable_capture(analysis);
}

}  // namespace rocelab::analysis
