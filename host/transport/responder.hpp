#pragma once

#include "transport/ack_coalescer.hpp"
#include "transport/rate_control.hpp"
#include "transport/responder_qp.hpp"

namespace rocelab {

/// Chooses what sends a QP's ACKs, NAKs and responses.
enum class Answering : std::uint8_t {
  /// The engine answers, on time however slow the host is. It acknowledges or serves every in-order
  /// request at line rate, so the host can reject a bad request only afterwards.
  reflex,
  /// Host software checks each request and then answers, at most one round trip late. Atomics, RNR
  /// NAKs, coalesced ACKs, requests kept past a gap, and READs that are limited, paced or of real
  /// memory need this mode.
  host,
};

/// The responder side of a Port's QPs. A ResponderQp decides each reply, and this class times and
/// sends it. CNPs always come from the engine.
class Responder {
 public:
  Responder(Port& port, const NicBehaviour& behaviour, Jitter jitter = {});

  /// Starts answering on a connected QP, from its expected PSN. `limit` caps the rate of READ
  /// responses. Throws RunError if the host is to answer and is too slow for a stated delay.
  void accept(Qpn qp, const Access& access, Answering answering, std::optional<Rate> limit = {});
  void remove(Qpn qp);

  /// Returns why the QP entered the error state, if it did.
  std::optional<std::string> failure(Qpn qp) const;

  /// Reports each message once it has been executed. The listener must not remove the QP.
  [[nodiscard]] Subscription on_message(std::function<void(Qpn, const Message&)> listener) {
    return messages_.add(std::move(listener));
  }

  /// Reports each RNR NAK when its request is refused, with the wait that the NAK asks for.
  [[nodiscard]] Subscription on_not_ready(std::function<void(Duration)> listener) {
    return not_ready_.add(std::move(listener));
  }

 private:
  struct Qp {
    /// Congestion control for READ responses, or null.
    std::unique_ptr<RateControl> rate;
    Answering answering;
    ResponderQp protocol;
  };

  void on_record(const Record& record);
  void on_request(Qpn qpn, Qp& qp, const Record& record, const Packet& request);
  /// `answer` says whether the engine sends ACKs and NAKs by itself.
  void set_reflexes(Qpn qp, bool answer, bool serve_reads);

  Port& port_;
  NicBehaviour behaviour_;
  Jitter jitter_;
  ReplyScheduler replies_;
  AckCoalescer coalescer_;
  QpTable<Qp> qps_;
  /// Whether the host has served READs on any QP. While it has not, every record but a received
  /// request can be ignored.
  bool serves_reads_ = false;
  Listeners<Qpn, const Message&> messages_;
  Listeners<Duration> not_ready_;
  Subscription records_;
};

}  // namespace rocelab
