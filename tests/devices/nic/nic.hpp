#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "cnp_generator.hpp"
#include "context.hpp"
#include "flow_control.hpp"
#include "queue_pair.hpp"
#include "receive_errata.hpp"
#include "receive_pipeline.hpp"
#include "stream_port.hpp"
#include "transmitter.hpp"

namespace independent_nic {

/// The whole NIC. It hands frames and events to its parts, and sleeps until the next one is due.
class Nic {
 public:
  Nic(const Settings& settings, std::uint64_t seed);
  Nic(const Nic&) = delete;
  Nic& operator=(const Nic&) = delete;
  ~Nic() = default;

  const PortSettings& port_settings() const { return context_.settings.port; }
  rocelab::design::Port signals() { return port_.signals(); }
  void set_link_rate(double rate) { context_.link_rate = rate; }

  void tick() {
    context_.now += port_settings().clock_period;
    const bool has_sent = port_.transmit();
    const std::span<const std::uint8_t> frame = port_.receive();
    if (!frame.empty()) on_frame(frame);
    if (has_sent || !frame.empty() || context_.now >= wake_at_) work();
  }
  std::uint64_t idle_cycles() const;
  void skip(std::uint64_t cycles) {
    context_.now += static_cast<Time>(cycles) * port_settings().clock_period;
  }

  bool open(Qp& qp);
  void set_attributes(const Qp& qp, const QpAttributes& attributes);
  void connect(const Qp& qp);
  void start(const Qp& qp);
  void close(const Qp& qp);
  rocelab::design::Progress progress(const Qp& qp) const;

  void set_paused(std::uint8_t paused);
  std::uint8_t pause_requests() const {
    return pipeline_.pause_requests() | errata_.pause_requests();
  }

 private:
  QueuePair* find(std::uint32_t number) const;
  std::uint32_t group_of(const Qp& qp, Scope scope);
  void work();
  void on_frame(std::span<const std::uint8_t> frame);
  void on_packet(QueuePair& pair, const Packet& packet);
  void on_event(const Event& event);
  void send_cnp(const CnpGenerator::Cnp& cnp);
  void recount(QueuePair& pair);
  void stall_unharmed_qps();

  Time wake_at_ = never;
  Context context_;
  StreamPort port_;
  FlowControl flow_control_;
  ReceivePipeline pipeline_;
  ReceiveErrata errata_;
  CnpGenerator cnp_generator_;
  Transmitter transmitter_;
  /// By QP number. Numbers are not reused, so the events of a closed QP find nothing.
  std::vector<std::unique_ptr<QueuePair>> pairs_;
  std::uint32_t first_qp_number_ = 0;
  std::int64_t open_qps_ = 0;
  std::map<std::array<std::uint8_t, 16>, std::uint32_t> peers_;
  /// A limiter that QPs share outlives them.
  std::map<std::uint32_t, std::shared_ptr<Limiter>> shared_limiters_;
  Time cnp_handler_free_at_ = 0;
  std::int64_t recovering_qps_ = 0;
  Time loss_stall_ends_at_ = 0;
};

}  // namespace independent_nic
