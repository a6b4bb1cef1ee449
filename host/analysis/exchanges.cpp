#include "analysis/exchanges.hpp"

#include "connect/perftest_key.hpp"
#include "wire/cm.hpp"

namespace rocelab::analysis {

void Exchanges::take_cm(const Dissection& frame) {
  const std::optional<CmMessage> message = parse_cm_payload(frame.payload);
  if (!message) return;
  const Offer told{{IpAddress(frame.source), message->qp}, message->starting_psn};
  if (message->kind == CmMessage::Kind::request) offer({told.end.address, message->own_id}, told);
  if (message->kind == CmMessage::Kind::reply)
    answer({IpAddress(frame.destination), message->peer_id}, told, Pairing::cm);
}

void Exchanges::take_tcp(const Dissection& frame) {
  if (frame.payload.size() != perftest_key_bytes) return;
  const std::optional<QpKey> key =
      parse_perftest_key(std::string(frame.payload.begin(), frame.payload.end()));
  if (!key) return;
  const Offer told{{key->ip, key->qp}, key->first_psn};
  const Speaker speaker{IpAddress(frame.source), frame.source_port << 16U | frame.destination_port};
  const Speaker hearer{IpAddress(frame.destination),
                       frame.destination_port << 16U | frame.source_port};
  // The side that connected speaks first. Failing a port that tells which that is, it is the side
  // that is heard first.
  constexpr std::uint16_t first_ephemeral = 32768;
  const bool listens =
      frame.source_port < first_ephemeral && frame.destination_port >= first_ephemeral;
  if (listens || offers_.contains(hearer)) {
    answer(hearer, told, Pairing::perftest);
  } else {
    offer(speaker, told);
  }
}

void Exchanges::offer(const Speaker& speaker, const Offer& offer) {
  if (offers_.size() == Ways::most) offers_.clear();
  offers_[speaker] = offer;
}

void Exchanges::answer(const Speaker& to, const Offer& answer, Pairing by) {
  const auto found = offers_.find(to);
  if (found == offers_.end() || found->second.answered) return;
  found->second.answered = true;
  ways_.pair(found->second.end, answer.end, by, found->second.psn.value() + answer.psn.value());
}

}  // namespace rocelab::analysis
