#include "testbed/real/cm/message_qp.hpp"

#include "mechanisms/models.hpp"
#include "wire/frame.hpp"

namespace rocelab {

MessageQp::MessageQp(const Attachment& attachment, ConnectionManager& manager, const Route& route,
                     std::uint8_t traffic_class, Access access)
    : port_(attachment.port),
      manager_(manager),
      connection_{.route = route, .traffic_class = traffic_class},
      access_(std::move(access)),
      rate_limit_(attachment.max_rate < port_.rate() ? attachment.max_rate : std::nullopt),
      qp_(port_.open()),
      requester_(port_, behaviour_of({}).nic, Jitter(), attachment.lag),
      responder_(port_, behaviour_of({}).nic),
      on_message_(responder_.on_message([this](Qpn /*qp*/, const Message& message) {
        constexpr std::size_t max_unread = 16;
        if (!is_send(message.verb) || inbox_.size() > max_unread) return;
        inbox_.emplace_back(message.bytes.begin(), message.bytes.end()).resize(message.size.count);
      })),
      on_response_(requester_.on_response(
          [this](const Record& record) { append(read_data_, payload_of(record.bytes)); })) {
  access_.receive_size = Bytes{4096};
  keep_bytes(true);
}

MessageQp::~MessageQp() {
  requester_.remove(qp_);
  responder_.remove(qp_);
  port_.close(qp_);
}

void MessageQp::keep_bytes(bool keep) {
  Recording recording = port_.recording();
  recording.whole_frames = keep;
  port_.record(recording);
}

void MessageQp::connect(Launch& tool, std::uint8_t reads) {
  manager_.establish(tool, qp_, reads, [&](const ConnectionManager::Parameters& parameters) {
    connection_.peer_qp = parameters.peer_qp;
    connection_.mtu = parameters.mtu;
    connection_.expected_psn = parameters.peer_first_psn;
    first_psn_ = parameters.own_first_psn;
    port_.connect(qp_, connection_);
    responder_.accept(qp_, access_, Answering::host, rate_limit_);
  });
}

bool MessageQp::closed() const {
  return manager_.first_ended() || requester_.status(qp_).failure || responder_.failure(qp_);
}

std::string MessageQp::take(std::size_t size) {
  std::string taken = inbox_.at(0).substr(0, size);
  inbox_.pop_front();
  return taken;
}

void MessageQp::send(std::string_view message) {
  post({.verb = Verb::send,
        .message_size = {message.size()},
        .payload = Frame(message.begin(), message.end())});
}

void MessageQp::post(Train train) {
  constexpr unsigned one_second_timeout_code = 18;
  train.connection = qp_;
  if (rate_limit_) train.pace = *rate_limit_;
  train.first_psn = first_psn_;
  train.start = port_.clock().now();
  requester_.post(std::move(train), one_second_timeout_code);
}

}  // namespace rocelab
