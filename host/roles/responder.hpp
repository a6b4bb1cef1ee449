#pragma once

#include "roles/rate_control.hpp"
#include "roles/replier.hpp"
#include "roles/responder_qp.hpp"

namespace rocelab {

/// Who sends a QP's answers.
enum class Answering : std::uint8_t {
  /// The Port, on time however slow the host is. It acknowledges and serves whatever is in order,
  /// at line rate, and the host can end the QP only afterwards.
  reflex,
  /// The host, a round trip late at worst, having checked each request. Atomics, RNR NAKs, READs of
  /// real memory and paced READ responses need it.
  host,
};

/// The receiving half of QPs. CNPs are always the Port's.
class Responder {
 public:
  Responder(Port& port, const Personality& personality, Jitter jitter = {});

  /// Starts answering on a connected QP, from its expected PSN. READ responses keep under `limit`.
  /// Throws RunError if the host is to answer, and cannot be as quick as the personality states.
  void accept(Qpn qp, const Access& access, Answering answering, std::optional<Rate> limit = {});
  void remove(Qpn qp);

  /// Why the QP was ended, if it was.
  std::optional<std::string> failure(Qpn qp) const;

  /// Hears each message once it has been carried out. It must not remove the QP.
  [[nodiscard]] Subscription on_message(std::function<void(Qpn, const Message&)> listener) {
    return messages_.add(std::move(listener));
  }

  /// Hears of each RNR NAK, and the wait that it asks for, as its request is refused.
  [[nodiscard]] Subscription on_not_ready(std::function<void(Duration)> listener) {
    return not_ready_.add(std::move(listener));
  }

 private:
  struct Qp {
    std::unique_ptr<RateControl> rate;
    Answering answering;
    ResponderQp rules;
  };

  void on_record(const Record& record);
  void on_request(Qpn number, Qp& qp, const Record& record, const Packet& request);
  void set_reflexes(Qpn qp, bool answer, bool serve_reads);

  Port& port_;
  Personality personality_;
  Jitter jitter_;
  Replier replier_;
  QpTable<Qp> qps_;
  /// Until it does, only requests are of interest.
  bool paces_reads_ = false;
  Listeners<Qpn, const Message&> messages_;
  Listeners<Duration> not_ready_;
  Subscription records_;
};

}  // namespace rocelab
