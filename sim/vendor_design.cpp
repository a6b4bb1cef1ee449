#include "sim/vendor_design.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace rocelab::sim {
namespace {

using Pfc = design::ConfigurableDesign::Pfc;

std::uint8_t& lowest_byte(const design::Signal& signal) {
  return *static_cast<std::uint8_t*>(signal.data);
}

std::span<std::byte> bytes_of(const design::Signal& signal) {
  return {static_cast<std::byte*>(signal.data), signal.bytes};
}

MacPins pins_of(const design::Port& port) {
  const auto& [rx, tx] = port;
  return {lowest_byte(tx.tvalid), lowest_byte(tx.tready), lowest_byte(tx.tlast),
          lowest_byte(rx.tvalid), lowest_byte(rx.tlast),  lowest_byte(rx.tuser),
          bytes_of(tx.tkeep),     bytes_of(rx.tkeep),     tx.tdata.data,
          rx.tdata.data};
}

std::optional<MacPfc> mac_pfc_for(const design::ConfigurableDesign* design, Rate rate) {
  const Pfc mode = design != nullptr ? design->capabilities().pfc : Pfc::design;
  if (mode == Pfc::design) return {};
  return MacPfc(rate, /*stalls=*/mode == Pfc::mac_stalls);
}

}  // namespace

/// Connects a MacModel to one of the design's ports.
class VendorDesign::PortAdapter {
 public:
  PortAdapter(VendorDesign& owner, std::size_t index, Cable::End& end)
      : design_(owner.configurable()),
        index_(index),
        pins_(pins_of(owner.ports_[index])),
        pfc_(mac_pfc_for(design_, end.rate())),
        mac_(pins_, end, {owner.ports_[index].rx.tdata.bytes, owner.clock_},
             pfc_ ? &*pfc_ : nullptr) {}

  MacModel& mac() { return mac_; }
  /// Whether the design offers a beat that the MAC will take as soon as the wire has room.
  bool is_sending() const {
    return pins_.tx_valid != 0 && !(pfc_ && pfc_->stalls_frames() && mac_.is_between_frames());
  }

  void before_tick(Cycle cycle) {
    mac_.drive(cycle);
    if (pfc_ && pfc_->paused() != reported_paused_) {
      reported_paused_ = pfc_->paused();
      design_->set_paused(index_, reported_paused_);
    }
  }

  void after_tick() {
    deassert();
    if (pfc_) pfc_->request(design_->pause_requests(index_));
  }

  /// Deasserts the handshakes, so that no beat moves if a driver function clocks the design itself.
  void deassert() const { pins_.tx_ready = pins_.rx_valid = 0; }

 private:
  design::ConfigurableDesign* design_;
  std::size_t index_;
  MacPins pins_;
  std::optional<MacPfc> pfc_;
  Priorities reported_paused_ = 0;
  MacModel mac_;
};

VendorDesign::VendorDesign(World& world, const DesignLibrary& library, std::uint64_t seed)
    : world_(world),
      path_(library.path()),
      instance_(library.make(seed)),
      design_(*instance_.design),
      ports_(design_.ports()),
      clock_{1, design_.clock_period_ps()},
      timer_(world, [this] { run_cycle(); }) {
  if (clock_.span_picoseconds < 100)
    throw InputError("{}: its clock's period is under 100 ps; give it in picoseconds", path_);
  for (const design::Port& port : ports_) {
    const std::size_t bytes = port.rx.tdata.bytes;
    if (bytes < 4 || bytes > MacBus::max_beat_bytes || port.tx.tdata.bytes != bytes ||
        8 * std::min(port.rx.tkeep.bytes, port.tx.tkeep.bytes) < bytes)
      throw InputError(
          "{}: a port's tdata must have 32 to 2,048 bits both ways, and tkeep one for each byte; "
          "check the order of its signals",
          path_);
    // A port with no cable is always ready, and discards what the design sends.
    lowest_byte(port.tx.tready) = 1;
  }
  timer_.set(world.now());
}

VendorDesign::~VendorDesign() = default;

MacModel& VendorDesign::plug(Cable::End& end) {
  if (adapters_.size() == ports_.size())
    throw InputError("{}: has {} ports, and this run needs more; use fewer devices", path_,
                     ports_.size());
  const design::Port& port = ports_[adapters_.size()];
  const Rate bus_rate = Rate::of({port.rx.tdata.bytes}, Duration(clock_.span_picoseconds));
  if (bus_rate < end.rate())
    throw InputError("{}: its bus carries {}, and its cable {}; lower the bench's link.rate", path_,
                     to_text(bus_rate), to_text(end.rate()));
  const std::size_t index = adapters_.size();
  PortAdapter& adapter = *adapters_.emplace_back(std::make_unique<PortAdapter>(*this, index, end));
  adapter.deassert();
  if (configurable() != nullptr) configurable()->link_up(index, end.rate().bits_per_second);
  adapter.mac().on_arrival = [this] { schedule(); };
  return adapter.mac();
}

/// Skips the idle cycles up to the present.
void VendorDesign::catch_up() {
  if (wake_cycle_ == cycle_) return;
  const Cycle target = std::min(clock_.first_from(world_.now()), wake_cycle_);
  if (target > cycle_) design_.skip(target - std::exchange(cycle_, target));
}

design::Design& VendorDesign::wake() {
  catch_up();
  wake_cycle_ = cycle_;
  schedule();
  return design_;
}

void VendorDesign::run_cycle() {
  catch_up();
  try {
    for (const std::unique_ptr<PortAdapter>& adapter : adapters_) adapter->before_tick(cycle_);
  } catch (const BrokenMacRule& error) {
    throw RunError("{}: at {}, {}; fix the design", path_, to_text(world_.now().time_since_epoch()),
                   error.what());
  }
  design_.tick();
  ++cycle_;
  for (const std::unique_ptr<PortAdapter>& adapter : adapters_) adapter->after_tick();
  // Cap the idle time, so that a design that is idle for ever does not overflow a Time.
  const auto longest_skip = static_cast<Cycle>(Duration(240h).count() / clock_.span_picoseconds);
  wake_cycle_ = cycle_ + (std::ranges::any_of(adapters_, &PortAdapter::is_sending)
                              ? 0
                              : std::min(design_.idle_cycles(), longest_skip));
  schedule();
}

void VendorDesign::schedule() {
  Cycle next = wake_cycle_;
  for (const std::unique_ptr<PortAdapter>& adapter : adapters_)
    next = std::min(next, adapter->mac().next_work());
  timer_.set(clock_.start_of(std::max(next, cycle_)));
}

}  // namespace rocelab::sim
