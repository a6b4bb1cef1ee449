#pragma once

#include "connect/connection_manager.hpp"
#include "roles/responder.hpp"

namespace rocelab {

/// A QP of the tester that carries real bytes, and whose SENDs are a Channel. It has the Port
/// record whole frames; once that is switched off, what comes reads as zeros.
class Messenger final : public Channel {
 public:
  Messenger(const Attachment& attachment, ConnectionManager& manager, const Route& route,
            std::uint8_t traffic_class, Access access);
  Messenger(const Messenger&) = delete;
  Messenger& operator=(const Messenger&) = delete;
  ~Messenger() override;

  void connect(Launch& tool, std::uint8_t reads);
  void keep_bytes(bool keep);

  bool closed() const override;
  std::size_t available() const override { return inbox_.empty() ? 0 : inbox_.front().size(); }
  /// The rest of that SEND is dropped: later versions of perftest have longer keys.
  std::string take(std::size_t size) override;
  void send(std::string_view message) override;

  /// Any request. Its connection, PSN and start are filled in.
  void post(Train train);
  bool idle() const { return requester_.active() == 0; }
  /// Takes what READs have brought so far.
  Frame take_read() { return std::exchange(read_, {}); }

 private:
  Port& port_;
  ConnectionManager& manager_;
  Connection connection_;
  Access access_;
  std::optional<Rate> limit_;
  Qpn qp_;
  Psn first_psn_;
  Requester requester_;
  Responder responder_;
  std::deque<std::string> inbox_;
  Frame read_;
  Subscription messages_;
  Subscription responses_;
};

}  // namespace rocelab
