#include "workflows/analysis/frame_tally.hpp"

namespace rocelab::analysis {

void FrameTally::add(std::chrono::nanoseconds stamp, const Dissection& frame) {
  ++result_.frames;
  if (resolution_ == 1us && stamp % 1us != 0ns) resolution_ = 1ns;
  if (frame.mirror) count_erspan_drops(*frame.mirror);
  switch (frame.kind) {
    using enum Dissection::Kind;
    case roce: count_roce(frame); return;
    case unreadable_roce:
      ++result_.roce_frames;
      ++result_.icrc.unchecked;
      ++result_.capture.unreadable;
      return;
    case pause: return;
    case roce_v1: ++result_.unsupported.roce_v1; break;
    case infiniband: ++result_.unsupported.infiniband; break;
    case unknown_link: ++result_.unsupported.link_type; break;
    case misdirected_answer:
    case tcp:
    case other: break;
  }
  count_other(frame);
}

void FrameTally::count_roce(const Dissection& frame) {
  using Icrc = Dissection::Icrc;
  const Packet& packet = frame.packet;
  ++result_.roce_frames;
  ++(frame.icrc == Icrc::ok    ? result_.icrc.ok
     : frame.icrc == Icrc::bad ? result_.icrc.bad
                               : result_.icrc.unchecked);
  if (info(packet.opcode).kind == PacketKind::other) {
    const auto opcode = static_cast<unsigned>(packet.opcode);
    ++result_.unsupported.opcode;
    result_.mrc_frames += opcode >= 0xc6 && opcode <= 0xde ? 1 : 0;
  } else if (frame.headers_truncated && !packet.is_cnp()) {
    ++result_.capture.unreadable;
  } else {
    ++result_.analysed_frames;
  }
}

void FrameTally::count_other(const Dissection& frame) {
  // Replies from UDP servers go to any of thousands of ports, which would each be listed.
  constexpr std::uint16_t first_ephemeral_port = 32768;
  Dissection::Protocol protocol = frame.protocol;
  if (protocol.layer == Dissection::Protocol::Layer::udp && protocol.number >= first_ephemeral_port)
    protocol.number = std::min(protocol.number, frame.source_port);
  ++result_.other_frames[protocol];
}

/// Counts the gaps in an ERSPAN session's sequence numbers as drops. A small step back is a late
/// frame, which cancels one drop. A huge step is taken for a restart of the session.
void FrameTally::count_erspan_drops(const Dissection::ErspanSequence& mirror) {
  constexpr std::size_t max_sessions = 200'000;
  constexpr std::int32_t max_reordering = 64;
  constexpr std::int32_t max_step = 1 << 24;
  if (erspan_sequences_.size() == max_sessions) erspan_sequences_.clear();
  const auto [newest, is_first] = erspan_sequences_.try_emplace(mirror.session, mirror.number);
  const auto step = static_cast<std::int32_t>(mirror.number - newest->second);
  std::uint64_t& dropped = result_.capture.dropped_by_mirror;
  if (step < 0 && step > -max_reordering) {
    dropped -= std::min<std::uint64_t>(dropped, 1);
    return;
  }
  if (step > 0 && step < max_step) dropped += static_cast<std::uint64_t>(step - 1);
  newest->second = mirror.number;
}

}  // namespace rocelab::analysis
