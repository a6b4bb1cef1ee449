#include "engine/fpga/fpga_engine.hpp"

#include "common/error.hpp"

namespace rocelab {

FpgaEngine::FpgaEngine(Loop& loop, Card& card, const std::vector<PortSetup>& setups,
                       const RingSizes& sizes, std::size_t first)
    : card_(card) {
  const std::size_t count = check_design(card);
  const std::vector<std::size_t> chosen = choose_ports(count, first, setups.size());
  for (const PortSetup& setup : setups) {
    if (setup.rate > mac_rate) {
      throw RunError(
          "the design's ports run at up to {}, not {}; lower link.rate, or use --engine model",
          to_text(mac_rate), to_text(setup.rate));
    }
  }
  const Time deadline = loop.now() + 100ms;
  for (const std::size_t index : chosen) {
    // The status register has a ready bit for each port.
    while ((card.read(layout::reg_status) >> (layout::status::ready.offset + index)) % 2 == 0) {
      if (loop.now() > deadline) throw RunError("the design did not become ready; check its clock");
    }
    ports_.push_back(std::make_unique<FpgaPort>(loop, card, index, setups[ports_.size()], sizes));
  }
  card.write(layout::reg_enable, 1);
}

FpgaEngine::~FpgaEngine() { card_.write(layout::reg_enable, 0); }

std::vector<std::size_t> choose_ports(std::size_t count, std::size_t first, std::size_t wanted) {
  if (first >= count) {
    throw RunError("tester.port is {}, and this card's design has only port 0; use that", first);
  }
  if (wanted > count) {
    throw Unreachable("it takes {} tester ports, and this card's design has {}", wanted, count);
  }
  std::vector<std::size_t> chosen;
  while (chosen.size() < wanted) chosen.push_back((first + chosen.size()) % count);
  return chosen;
}

}  // namespace rocelab
