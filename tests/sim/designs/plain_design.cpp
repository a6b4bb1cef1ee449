// Designs written in C++ against the public header, with 32-bit ports at 3.2 GHz. KIND chooses one.

#include <cstring>
#include <deque>
#include <tuple>
#include <utility>

#include <rocelab/design.hpp>

#include "wire/frame.hpp"

namespace {

using namespace rocelab;

enum class Kind : std::uint8_t { bridge, leaky_bridge, sender };
constexpr Kind kind = Kind::KIND;

/// Whole frames in and out of one port.
struct Side {
  std::uint8_t rx_valid = 0, rx_keep = 0, rx_last = 0, rx_bad = 0, tx_valid = 0, tx_ready = 0,
               tx_keep = 0, tx_last = 0;
  std::uint32_t rx_data = 0, tx_data = 0;
  Frame coming;
  std::deque<Frame> going;
  std::size_t sent = 0;

  design::Port port() {
    return {{rx_valid, rx_data, rx_keep, rx_last, rx_bad},
            {tx_valid, tx_ready, tx_data, tx_keep, tx_last}};
  }

  std::optional<Frame> receive() {
    for (unsigned byte = 0; rx_valid != 0 && (rx_keep >> byte & 1) != 0; ++byte)
      coming.push_back(static_cast<std::uint8_t>(rx_data >> 8 * byte));
    return rx_valid != 0 && rx_last != 0 ? std::optional(std::exchange(coming, {})) : std::nullopt;
  }

  void send() {
    const bool taken = tx_valid != 0 && tx_ready != 0;
    if (taken) sent += 4;
    if (taken && sent >= going.front().size()) {
      going.pop_front();
      sent = 0;
    }
    tx_valid = going.empty() || (kind == Kind::leaky_bridge && sent == 8) ? 0 : 1;
    if (tx_valid == 0) return;
    const std::size_t size = std::min<std::size_t>(4, going.front().size() - sent);
    std::memcpy(&tx_data, &going.front()[sent], size);
    tx_keep = static_cast<std::uint8_t>((1U << size) - 1);
    tx_last = sent + size == going.front().size() ? 1 : 0;
  }
};

/// A bridge holds each frame for 3,200 cycles. A sender has one WRITE of one packet under way.
class Plain final : public design::Design {
 public:
  std::uint32_t clock_period_ps() const override { return 312; }
  std::vector<design::Port> ports() override { return {sides_[0].port(), sides_[1].port()}; }

  void tick() override {
    for (std::size_t side = 0; side < 2; ++side) {
      if (std::optional<Frame> frame = sides_.at(side).receive()) take(side, std::move(*frame));
    }
    for (++now_; !held_.empty() && std::get<0>(held_.front()) <= now_; held_.pop_front())
      sides_.at(std::get<1>(held_.front())).going.push_back(std::get<2>(held_.front()));
    for (Side& side : sides_) side.send();
  }

  std::uint64_t idle_cycles() const override {
    if (!sides_[0].going.empty() || !sides_[1].going.empty()) return 0;
    return held_.empty() ? UINT64_MAX : std::get<0>(held_.front()) - now_ - 1;
  }
  void skip(std::uint64_t cycles) override { now_ += cycles; }

  bool open(design::Qp& qp) override {
    qp.own.first_psn = 77;
    return qp.is_requester && qp.verb == design::Verb::write && qp.message_bytes <= qp.mtu;
  }
  void start(const design::Qp& qp) override {
    qp_ = qp;
    write();
  }
  design::Progress progress(const design::Qp& qp) override {
    return done_ == qp.messages ? design::Progress::done : design::Progress::working;
  }

 private:
  void take(std::size_t side, Frame frame) {
    if (kind != Kind::sender)
      held_.emplace_back(now_ + 3200, 1 - side, std::move(frame));
    else if (++done_ < qp_.messages)
      write();
  }

  void write() {
    const auto size = static_cast<std::uint16_t>(qp_.message_bytes);
    const Route route{
        Mac{qp_.own.mac}, Mac{qp_.peer.mac}, {}, IpAddress(qp_.own.ip), IpAddress(qp_.peer.ip)};
    sides_[0].going.push_back(build_frame(route, {.opcode = Opcode::write_only,
                                                  .destination_qp = Qpn{qp_.peer.number},
                                                  .psn = Psn(qp_.own.first_psn) + done_,
                                                  .ack_request = true,
                                                  .traffic_class = qp_.traffic_class,
                                                  .reth = {qp_.peer.address, qp_.peer.rkey, size},
                                                  .payload_bytes = size}));
  }

  std::array<Side, 2> sides_;
  std::uint64_t now_ = 0;
  std::deque<std::tuple<std::uint64_t, std::size_t, Frame>> held_;
  design::Qp qp_;
  std::uint64_t done_ = 0;
};

}  // namespace

ROCELAB_DESIGN(Plain)
