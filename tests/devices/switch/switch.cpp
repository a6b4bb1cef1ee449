#include <memory>

#include <rocelab/design.hpp>

#include "datapath.hpp"
#include "settings.hpp"

namespace independent_switch {
namespace {

/// Cables the datapath to the tester.
class Switch final : public rocelab::design::ConfigurableDesign {
 public:
  void configure(Parameters& parameters, std::uint64_t seed) override {
    datapath_ = std::make_unique<Datapath>(Settings::read(parameters), seed);
  }

  Capabilities capabilities() const override {
    Capabilities stated;
    stated.pfc = datapath_->settings().pfc.in_mac ? Pfc::mac_signals : Pfc::design;
    return stated;
  }

  std::uint32_t clock_period_ps() const override { return datapath_->settings().clock_period_ps; }
  std::vector<rocelab::design::Port> ports() override { return datapath_->signals(); }

  void link_up(std::size_t port, std::uint64_t bits_per_second) override {
    datapath_->link_up(port, bits_per_second);
  }

  void attach(std::size_t port, std::uint64_t mac) override {
    if (!datapath_->settings().forwarding.learns) datapath_->attach(port, mac);
  }

  void tick() override { datapath_->tick(); }
  std::uint64_t idle_cycles() const override { return datapath_->idle_cycles(); }
  void skip(std::uint64_t cycles) override { datapath_->skip(cycles); }

  void set_paused(std::size_t port, std::uint8_t priorities) override {
    datapath_->set_paused(port, priorities);
  }

  std::uint8_t pause_requests(std::size_t port) const override {
    return static_cast<std::uint8_t>(datapath_->congested(port));
  }

 private:
  std::unique_ptr<Datapath> datapath_ = std::make_unique<Datapath>(Settings::defaults(), 0);
};

}  // namespace
}  // namespace independent_switch

ROCELAB_DESIGN(independent_switch::Switch)
