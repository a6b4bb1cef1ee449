#include "connect/messenger.hpp"

#include "wire/frame.hpp"

namespace rocelab {

Messenger::Messenger(const Attachment& attachment, ConnectionManager& manager, const Route& route,
                     std::uint8_t traffic_class, Access access)
    : port_(attachment.port),
      manager_(manager),
      connection_{.route = route, .traffic_class = traffic_class},
      access_(std::move(access)),
      limit_(attachment.max_rate < port_.rate() ? attachment.max_rate : std::nullopt),
      qp_(port_.open()),
      requester_(port_, Personality(), Jitter(), attachment.lag),
      responder_(port_, Personality()),
      messages_(responder_.on_message([this](Qpn /*qp*/, const Message& message) {
        constexpr std::size_t most_unread = 16;
        if (!is_send(message.verb) || inbox_.size() > most_unread) return;
        inbox_.emplace_back(message.bytes.begin(), message.bytes.end()).resize(message.size.count);
      })),
      responses_(requester_.on_response(
          [this](const Record& record) { append(read_, payload_of(record.bytes)); })) {
  access_.receive_size = Bytes{4096};
  keep_bytes(true);
}

Messenger::~Messenger() {
  requester_.remove(qp_);
  responder_.remove(qp_);
  port_.close(qp_);
}

void Messenger::keep_bytes(bool keep) {
  Recording recording = port_.recording();
  recording.whole_frames = keep;
  port_.record(recording);
}

void Messenger::connect(Launch& tool, std::uint8_t reads) {
  manager_.establish(tool, qp_, reads, [&](const ConnectionManager::Terms& terms) {
    connection_.peer_qp = terms.peer_qp;
    connection_.mtu = terms.mtu;
    connection_.expected_psn = terms.peer_first_psn;
    first_psn_ = terms.own_first_psn;
    port_.connect(qp_, connection_);
    responder_.accept(qp_, access_, Answering::host, limit_);
  });
}

bool Messenger::closed() const {
  return manager_.first_ended() || requester_.status(qp_).failure || responder_.failure(qp_);
}

std::string Messenger::take(std::size_t size) {
  std::string taken = inbox_.at(0).substr(0, size);
  inbox_.pop_front();
  return taken;
}

void Messenger::send(std::string_view message) {
  post({.verb = Verb::send,
        .message_size = {message.size()},
        .payload = Frame(message.begin(), message.end())});
}

void Messenger::post(Train train) {
  constexpr unsigned about_a_second = 18;
  train.connection = qp_;
  if (limit_) train.pace = *limit_;
  train.first_psn = first_psn_;
  train.start = port_.clock().now();
  requester_.post(std::move(train), about_a_second);
}

}  // namespace rocelab
