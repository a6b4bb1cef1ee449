#include "support/xrt_stand_in.hpp"

#include <cstring>

#include <experimental/xrt_ip.h>
#include <xrt/xrt_bo.h>

#include "bench/card_host.hpp"
#include "engine/fpga/alveo_device.hpp"
#include "layout.hpp"
#include "support/xclbin.hpp"

namespace rocelab::test {
namespace {

// XRT's calls carry nothing that could lead here.
XrtStandIn* standing_in = nullptr;

class SimulatedCardClock final : public SystemClock {
 public:
  explicit SimulatedCardClock(Subscription cables) : cables_(std::move(cables)) {}

  Duration elapsed() const override { return standing_in->elapsed(); }
  void idle(Duration most) override { standing_in->idle(most); }

 private:
  Subscription cables_;
};

}  // namespace

XrtStandIn::XrtStandIn(const AlveoOptions& options)
    : options_(options), kernel_(sim::make_kernel(options.ports)) {
  ::setenv("XCL_EMULATION_MODE", "noop", 1);  // NOLINT(concurrency-mt-unsafe)
  scratch_.write("rocelab.xclbin", make_xclbin(AlveoDevice::kernel));
  options_.card.bus_period = Duration(3333);
  kernel_.line.present = 0b11;
  kernel_.line.rs_fec = 1;
  restage(false);
  standing_in = this;
}

XrtStandIn::~XrtStandIn() {
  standing_in = nullptr;
  ::unsetenv("XCL_EMULATION_MODE");  // NOLINT(concurrency-mt-unsafe)
}

void XrtStandIn::restage(bool plugged) {
  if (stage_) before_ = elapsed();
  stage_.reset();
  sim::Cable::End* const any = cables_[0] != nullptr ? cables_[0] : cables_[1];
  stage_ = std::make_unique<Stage>(plugged ? &any->world() : nullptr);
  std::vector<sim::Cable::End*> ends;
  for (std::size_t port = 0; port < options_.ports; ++port) {
    sim::Cable& mac = stage_->macs.emplace_back(stage_->world, gbps(100), options_.mac_delay);
    ends.push_back(&mac.near());
    if ((kernel_.line.looped >> port) % 2 == 1) {
      sim::relay(mac.far(), mac.far());
    } else if (plugged && cables_.at(port) != nullptr) {
      sim::relay(mac.far(), *cables_.at(port));
      sim::relay(*cables_.at(port), mac.far());
    }
  }
  stage_->card =
      std::make_unique<sim::VerilatedCard>(stage_->world, *kernel_.design, ends, options_.card);
}

Subscription XrtStandIn::plug(const std::vector<sim::Cable::End*>& cables, std::size_t first) {
  for (std::size_t index = 0; index < cables.size(); ++index)
    cables_.at((first + index) % 2) = cables[index];
  return {this, [](XrtStandIn* self) {
            // Posted writes arrive, and the last frames leave.
            for (int reads = 0; reads < 4; ++reads) self->card().read(layout::reg_identity);
            for (sim::Cable::End* cable : std::exchange(self->cables_, {})) {
              if (cable != nullptr) cable->on_incoming({});
            }
            self->restage(false);
          }};
}

/// A real host would poll all the while. This one wakes for a record, and while the design is busy.
void XrtStandIn::idle(Duration most) {
  sim::World& world = stage_->world;
  const Time end = world.now() + most;
  const std::uint64_t enough = card().cycles_simulated() + 2000;
  while (world.now() < end && !card().may_have_records() && card().cycles_simulated() < enough)
    world.advance(end);
}

std::uint32_t XrtStandIn::read(std::uint32_t offset) {
  const std::uint32_t value = card().read(offset);
  return on_read ? on_read(offset, value) : value;
}

void XrtStandIn::write(std::uint32_t offset, std::uint32_t value) {
  card().write(offset, value);
  if (offset != layout::reg_open || value == 0) return;
  while (kernel_.line.counting == 0) stage_->world.advance(stage_->world.now() + 1us);
  restage(true);
}

CardBuffer& XrtStandIn::buffer(const void* handle, std::optional<std::size_t> new_size) {
  if (new_size) stage_->buffers[handle] = card().allocate(*new_size);
  return *stage_->buffers.at(handle);
}

}  // namespace rocelab::test

using rocelab::test::standing_in;

void rocelab::check_card_cabling(bool /*to_real_devices*/) {}

std::unique_ptr<rocelab::SystemClock> rocelab::clock_for_card(
    const CardSettings& card, const std::vector<TesterPort>& ports) {
  return std::make_unique<test::SimulatedCardClock>(standing_in->plug(cables_of(ports), card.port));
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): XRT declares them
std::uint32_t xrt::ip::read_register(std::uint32_t offset) const {
  return standing_in->read(offset);
}

void xrt::ip::write_register(std::uint32_t offset, std::uint32_t data) {
  standing_in->write(offset, data);
}
// NOLINTEND(readability-convert-member-functions-to-static)

std::uint64_t xrt::bo::address() const {
  return standing_in->buffer(handle.get(), size()).address();
}

void xrt::bo::sync(xclBOSyncDirection dir, std::size_t sz, std::size_t offset) {
  rocelab::CardBuffer& buffer = standing_in->buffer(handle.get(), {});
  if (offset + sz > size()) throw std::logic_error("a sync runs past its buffer");
  std::uint8_t* const host = map<std::uint8_t*>() + offset;
  if (dir == XCL_BO_SYNC_BO_TO_DEVICE) {
    std::memcpy(&buffer.host_copy()[offset], host, sz);
    buffer.sync_to_card(offset, sz);
  } else {
    buffer.sync_from_card(offset, sz);
    std::memcpy(host, &buffer.host_copy()[offset], sz);
  }
}

// Under `noop` a second open and a wrong bank both succeed, so the linker wraps these constructors.
// NOLINTBEGIN(misc-use-internal-linkage, readability-named-parameter)
void real_ip(xrt::ip*, const xrt::device&, const xrt::uuid&,
             const std::string&) asm("__real_" IP_CONSTRUCTOR);
void wrap_ip(xrt::ip*, const xrt::device&, const xrt::uuid&,
             const std::string&) asm("__wrap_" IP_CONSTRUCTOR);
void real_bo(xrt::bo*, void*, std::size_t, xrt::bo::flags, unsigned) asm("__real_" BO_CONSTRUCTOR);
void wrap_bo(xrt::bo*, void*, std::size_t, xrt::bo::flags, unsigned) asm("__wrap_" BO_CONSTRUCTOR);
// NOLINTEND(misc-use-internal-linkage, readability-named-parameter)

void wrap_ip(xrt::ip* self, const xrt::device& device, const xrt::uuid& image,
             const std::string& name) {
  if (standing_in->busy)
    throw std::system_error(EBUSY, std::system_category(), "failed to open ip context");
  real_ip(self, device, image, name);
}

void wrap_bo(xrt::bo* self, void* device, std::size_t size, xrt::bo::flags flags, unsigned bank) {
  if (bank != rocelab::test::xclbin_bank || size > 256U << 20) throw std::bad_alloc();
  real_bo(self, device, size, flags, bank);
}
