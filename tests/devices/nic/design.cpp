// The library's entry point: the NIC behind rocelab's interface for designs.
#include <memory>

#include <rocelab/design.hpp>

#include "nic.hpp"

namespace independent_nic {
namespace {

class NicDesign final : public rocelab::design::ConfigurableDesign {
 public:
  void configure(Parameters& parameters, std::uint64_t seed) override {
    nic_ = std::make_unique<Nic>(read_settings(parameters), seed);
  }

  Capabilities capabilities() const override {
    const PortSettings& settings = nic_->port_settings();
    Capabilities stated;
    stated.pfc = settings.pfc;
    if (!settings.states_capabilities) return stated;
    stated.qps = static_cast<std::uint32_t>(settings.qps);
    for (std::uint32_t mtu = 256; mtu <= 4096; mtu *= 2)
      if (settings.mtu == 0 || settings.mtu == mtu) stated.mtus.push_back(mtu);
    return stated;
  }

  std::uint32_t clock_period_ps() const override {
    return static_cast<std::uint32_t>(nic_->port_settings().clock_period);
  }
  std::vector<rocelab::design::Port> ports() override { return {nic_->signals()}; }
  void link_up(std::size_t /*port*/, std::uint64_t bits_per_second) override {
    nic_->set_link_rate(static_cast<double>(bits_per_second));
  }
  void tick() override { nic_->tick(); }
  std::uint64_t idle_cycles() const override { return nic_->idle_cycles(); }
  void skip(std::uint64_t cycles) override { nic_->skip(cycles); }

  bool open(Qp& qp) override { return nic_->open(qp); }
  void set_attributes(const Qp& qp, const QpAttributes& attributes) override {
    nic_->set_attributes(qp, attributes);
  }
  void connect(const Qp& qp) override { nic_->connect(qp); }
  void close(const Qp& qp) override { nic_->close(qp); }
  void start(const Qp& qp) override { nic_->start(qp); }
  rocelab::design::Progress progress(const Qp& qp) override { return nic_->progress(qp); }

  void set_paused(std::size_t /*port*/, std::uint8_t paused) override { nic_->set_paused(paused); }
  std::uint8_t pause_requests(std::size_t /*port*/) const override {
    return nic_->pause_requests();
  }

 private:
  std::unique_ptr<Nic> nic_ = std::make_unique<Nic>(Settings{}, 0);
};

}  // namespace
}  // namespace independent_nic

ROCELAB_DESIGN(independent_nic::NicDesign)
