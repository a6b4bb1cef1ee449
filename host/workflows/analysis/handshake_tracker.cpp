#include "workflows/analysis/handshake_tracker.hpp"

#include "wire/cm.hpp"
#include "wire/perftest_key.hpp"

namespace rocelab::analysis {

void HandshakeTracker::take_cm(const Dissection& frame) {
  const std::optional<CmMessage> message = parse_cm_payload(frame.payload);
  if (!message) return;
  const Offer sent{{IpAddress(frame.source), message->qp}, message->starting_psn};
  if (message->kind == CmMessage::Kind::request) offer({sent.end.address, message->own_id}, sent);
  if (message->kind == CmMessage::Kind::reply)
    answer({IpAddress(frame.destination), message->peer_id}, sent, Pairing::cm);
}

void HandshakeTracker::take_tcp(const Dissection& frame) {
  if (frame.payload.size() != perftest_key_bytes) return;
  const std::optional<QpKey> key =
      parse_perftest_key(std::string(frame.payload.begin(), frame.payload.end()));
  if (!key) return;
  const Offer sent{{key->ip, key->qp}, key->first_psn};
  const Peer source{IpAddress(frame.source), frame.source_port << 16U | frame.destination_port};
  const Peer destination{IpAddress(frame.destination),
                         frame.destination_port << 16U | frame.source_port};
  // The TCP client sends its key first. If the port numbers do not show which side is the client,
  // assume that it is the side seen first.
  constexpr std::uint16_t first_ephemeral = 32768;
  const bool from_server =
      frame.source_port < first_ephemeral && frame.destination_port >= first_ephemeral;
  if (from_server || offers_.contains(destination)) {
    answer(destination, sent, Pairing::perftest);
  } else {
    offer(source, sent);
  }
}

void HandshakeTracker::offer(const Peer& source, const Offer& offer) {
  if (offers_.size() == DirectionTable::max_size) offers_.clear();
  offers_[source] = offer;
}

void HandshakeTracker::answer(const Peer& to, const Offer& answer, Pairing method) {
  const auto found = offers_.find(to);
  if (found == offers_.end() || found->second.answered) return;
  found->second.answered = true;
  // The sum of the two starting PSNs identifies the handshake.
  directions_.pair(found->second.end, answer.end, method,
                   found->second.psn.value() + answer.psn.value());
}

}  // namespace rocelab::analysis
