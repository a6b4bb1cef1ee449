#include "port/fpga/fpga_engine.hpp"

#include "base/error.hpp"

namespace rocelab {
namespace {

constexpr Rate mac_rate = gbps(100);

void check_design(Card& card, const std::vector<PortSetup>& setups) {
  if (const std::uint32_t identity = card.read(layout::reg_identity);
      identity != layout::identity) {
    throw RunError(
        "the card does not hold rocelab's design (its identity reads {:#010x}); load the right "
        "image",
        identity);
  }
  if (const std::uint32_t version = card.read(layout::reg_version);
      version != layout::layout_version) {
    throw RunError(
        "the card's design has layout {}, and this program needs {}; rebuild one of them", version,
        layout::layout_version);
  }
  if (const std::uint32_t ports = card.read(layout::reg_ports); ports < setups.size()) {
    throw RunError("this needs {} ports, and the card's design has {}", setups.size(), ports);
  }
  for (const PortSetup& setup : setups) {
    if (setup.rate > mac_rate) {
      throw RunError(
          "the design's ports run at up to {}, not {}; lower link.rate, or use --engine model",
          to_text(mac_rate), to_text(setup.rate));
    }
  }
}

}  // namespace

FpgaEngine::FpgaEngine(Loop& loop, Card& card, const std::vector<PortSetup>& setups,
                       const RingSizes& sizes)
    : card_(card) {
  check_design(card, setups);
  const Time deadline = loop.now() + 1ms;
  const std::uint32_t ready = ((1U << setups.size()) - 1) << layout::status::ready.offset;
  while ((card.read(layout::reg_status) & ready) != ready) {
    if (loop.now() > deadline) throw RunError("the design did not become ready; check its clock");
  }
  for (const PortSetup& setup : setups)
    ports_.push_back(std::make_unique<FpgaPort>(loop, card, ports_.size(), setup, sizes));
  card.write(layout::reg_enable, 1);
}

FpgaEngine::~FpgaEngine() { card_.write(layout::reg_enable, 0); }

}  // namespace rocelab
