#include "sim/vendor_design.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include <dlfcn.h>

#include "common/error.hpp"
#include "common/file_guard.hpp"

namespace rocelab::sim {
namespace {

template <typename Value>
void get(const design::Signal& signal, Value& value) {
  value = {};
  std::memcpy(&value, signal.data, std::min(signal.bytes, sizeof value));
}

template <typename Value>
void set(const design::Signal& signal, const Value& value) {
  std::memcpy(signal.data, &value, std::min(signal.bytes, sizeof value));
}

}  // namespace

DesignLibrary::DesignLibrary(std::string path) : path_(std::move(path)) {
  FileGuard::note_input(path_);
  // The library is never unloaded, because Verilator's runtime leaves objects in thread-local
  // storage.
  void* const library = ::dlopen(std::filesystem::absolute(path_).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw InputError("{}; build it with rocelab_add_design, and give its path from the bench",
                     ::dlerror());  // NOLINT(concurrency-mt-unsafe)
  // ROCELAB_DESIGN defines this factory function. The suffix is the interface's version.
  make_ = reinterpret_cast<decltype(make_)>(::dlsym(library, "rocelab_design_1"));
  if (make_ == nullptr)
    throw InputError("{} has no design that this release knows; name its class in ROCELAB_DESIGN",
                     path_);
}

/// Connects a MacModel to one of the design's ports, by copying the signals in each cycle.
class VendorDesign::PortAdapter {
 public:
  PortAdapter(const design::Port& port, Cable::End& end, const MacBus& bus)
      : port_(port),
        mac_({tx_valid_, tx_ready_, tx_last_, rx_valid_, rx_last_, rx_bad_, tx_keep_, rx_keep_,
              tx_data_.data(), rx_data_.data()},
             end, bus) {}

  MacModel& mac() { return mac_; }
  bool tx_valid() const { return *static_cast<const std::uint8_t*>(port_.tx.tvalid.data) != 0; }

  void drive(Cycle cycle) {
    get(port_.tx.tvalid, tx_valid_);
    get(port_.tx.tlast, tx_last_);
    get(port_.tx.tkeep, tx_keep_);
    get(port_.tx.tdata, tx_data_);
    mac_.drive(cycle);
    set(port_.tx.tready, tx_ready_);
    set(port_.rx.tvalid, rx_valid_);
    set(port_.rx.tlast, rx_last_);
    set(port_.rx.tuser, rx_bad_);
    set(port_.rx.tkeep, rx_keep_);
    set(port_.rx.tdata, rx_data_);
  }

  /// Deasserts the handshakes, so that no beat moves if a driver function clocks the design itself.
  void deassert() const {
    set(port_.tx.tready, std::uint8_t{0});
    set(port_.rx.tvalid, std::uint8_t{0});
  }

 private:
  const design::Port& port_;
  std::uint8_t tx_valid_ = 0, tx_ready_ = 0, tx_last_ = 0, rx_valid_ = 0, rx_last_ = 0, rx_bad_ = 0;
  std::uint64_t tx_keep_ = 0, rx_keep_ = 0;
  std::array<std::uint32_t, 16> tx_data_{}, rx_data_{};
  MacModel mac_;
};

VendorDesign::VendorDesign(World& world, const DesignLibrary& library)
    : world_(world),
      path_(library.path()),
      design_(library.make()),
      ports_(design_->ports()),
      clock_{1, design_->clock_period_ps()},
      timer_(world, [this] { run_cycle(); }) {
  if (clock_.span_picoseconds < 100)
    throw InputError("{}: its clock's period is under 100 ps; give it in picoseconds", path_);
  for (const design::Port& port : ports_) {
    const std::size_t bytes = port.rx.tdata.bytes;
    if (bytes < 4 || bytes > 64 || port.tx.tdata.bytes != bytes ||
        8 * std::min(port.rx.tkeep.bytes, port.tx.tkeep.bytes) < bytes)
      throw InputError(
          "{}: a port's tdata must have 32 to 512 bits both ways, and tkeep one for each byte; "
          "check the order of its signals",
          path_);
    // A port with no cable is always ready, and discards what the design sends.
    set(port.tx.tready, std::uint8_t{1});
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
  PortAdapter& adapter = *adapters_.emplace_back(
      std::make_unique<PortAdapter>(port, end, MacBus{port.rx.tdata.bytes, clock_}));
  adapter.deassert();
  adapter.mac().on_arrival = [this] { schedule(); };
  return adapter.mac();
}

/// Skips the idle cycles up to the present.
void VendorDesign::catch_up() {
  const Cycle target = std::min(clock_.first_from(world_.now()), wake_cycle_);
  if (target > cycle_) design_->skip(target - std::exchange(cycle_, target));
}

design::Design& VendorDesign::wake() {
  catch_up();
  wake_cycle_ = cycle_;
  schedule();
  return *design_;
}

void VendorDesign::run_cycle() {
  catch_up();
  try {
    for (const std::unique_ptr<PortAdapter>& adapter : adapters_) adapter->drive(cycle_);
  } catch (const BrokenMacRule& error) {
    throw RunError("{}: at {}, {}; fix the design", path_, to_text(world_.now().time_since_epoch()),
                   error.what());
  }
  design_->tick();
  ++cycle_;
  for (const std::unique_ptr<PortAdapter>& adapter : adapters_) adapter->deassert();
  // Cap the idle time, so that a design that is idle for ever does not overflow a Time.
  const auto longest_skip = static_cast<Cycle>(Duration(240h).count() / clock_.span_picoseconds);
  wake_cycle_ = cycle_ + (std::ranges::any_of(adapters_, &PortAdapter::tx_valid)
                              ? 0
                              : std::min(design_->idle_cycles(), longest_skip));
  schedule();
}

void VendorDesign::schedule() {
  Cycle next = wake_cycle_;
  for (const std::unique_ptr<PortAdapter>& adapter : adapters_)
    next = std::min(next, adapter->mac().next_work());
  timer_.set(clock_.start_of(std::max(next, cycle_)));
}

}  // namespace rocelab::sim
