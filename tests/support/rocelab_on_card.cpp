// rocelab_on_card [NAME=VALUE]... -- ARGUMENT...: the program, with a simulated card behind XRT.
//
//   ports=1          the design of a card with one port
//   mac=60ns         each MAC's delay, each way
//   far=none|absent  the far ends use no FEC, or are not there
//   fault=NAME       busy, foreign or stale; or, once traffic has flowed: vanish, firewall, unplug
//                    or interrupt
//
// It ends by saying on stderr whether the engine was left enabled.

#include <csignal>

#include "cli/commands.hpp"
#include "layout.hpp"
#include "support/xrt_stand_in.hpp"

namespace rocelab::test {
namespace {

void plant(XrtStandIn& card, const std::string& fault) {
  card.busy = fault == "busy";
  card.on_read = [&card, fault, flowed = false](std::uint32_t offset, std::uint32_t value) mutable {
    if (fault == "foreign" && offset == layout::reg_identity) return 0x12345678U;
    if (fault == "stale" && offset == layout::reg_version) return value - 1;
    flowed = flowed || (offset % layout::port_stride == layout::reg_records_written && value >= 4);
    if (!flowed) return value;
    if (fault == "unplug") card.line().present = 0;
    if (fault == "interrupt") std::raise(SIGINT);
    return fault == "vanish" ? ~0U : fault == "firewall" ? 0xdeadfa11 : value;
  };
}

int run(const Words& words) {
  const auto divide = std::ranges::find(words, "--");
  std::map<std::string, std::string> settings{{"ports", "2"}, {"mac", "0ns"}};
  for (const std::string& word : std::span(words.begin(), divide)) {
    settings[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  XrtStandIn card(
      {.ports = std::stoul(settings["ports"]), .mac_delay = parse_duration(settings["mac"])});
  if (settings["far"] == "none") card.line().rs_fec = 0;
  if (settings["far"] == "absent") card.line().present = 0;
  plant(card, settings["fault"]);

  const int status = cli::run_program({std::min(divide + 1, words.end()), words.end()});
  fmt::print(stderr, "the engine is {}\n",
             card.card().read(layout::reg_enable) == 0 ? "stopped" : "RUNNING");
  return status;
}

}  // namespace
}  // namespace rocelab::test

int main(int argc, char** argv) { return rocelab::test::run({argv + 1, argv + argc}); }
