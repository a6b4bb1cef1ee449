#include "fabric/scenario_export.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace rocelab::fabric {
namespace {

std::string plain(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

}  // namespace

Exported scenario_of(std::span<const Stream> streams, const std::string& what, Rate tester) {
  constexpr std::uint64_t largest_message = 1 << 30;
  if (streams.size() > Exported::most_streams)
    throw InputError("{} has too many unlike flows for one scenario; choose another", what);
  Exported exported;
  double load = 0;
  for (const Stream& stream : streams) {
    load += static_cast<double>(stream.flows) * stream.bits_per_second;
    exported.flows += stream.flows;
    exported.bytes.count += stream.flows * stream.size.count;
  }
  // A scenario's paced QPs must fit on its link all at once, even if they take turns. Their rates
  // are of the wire, and are written with four digits.
  exported.scale = std::min(1.0, 0.999 * static_cast<double>(tester.bits_per_second) / load);
  const std::uint64_t room = Exported::most_qps - streams.size();
  const std::uint64_t each = (exported.flows + room - 1) / room;
  std::string flows;
  Nanoseconds end{};
  for (const Stream& stream : streams) {
    const Nanoseconds start = stream.start / exported.scale;
    const double bits = stream.bits_per_second * exported.scale;
    const std::uint64_t parts = (stream.size.count - 1) / largest_message + 1;
    end = std::max(end,
                   start + Nanoseconds(8e9 * static_cast<double>(stream.size.count + 100) / bits));
    if (end > 100h) throw InputError("{} would take the tester over 100 hours; choose less", what);
    for (const auto& [qps, merged] :
         {std::pair{stream.flows / each, each}, {1, stream.flows % each}}) {
      if (qps * merged == 0) continue;
      flows += fmt::format(
          "\n# Job {}\n[[flow]]\nqps = {}\nmessages = {}\nmessage_size = \"{}B\"\nmtu = 4096\nrate "
          "= \"{}\"\n{}",
          plain(stream.job), qps, merged * parts, stream.size.count / parts,
          to_text(Rate{static_cast<std::uint64_t>(bits * static_cast<double>(merged)) + 1}),
          start >= 1ns ? fmt::format("start = \"{:.0f}ns\"\n", start.count()) : "");
      exported.qps += qps;
    }
  }
  exported.scenario = fmt::format(
      "# {}: {} flows, at {:.3g} times their rates in the fabric.\n{}play = \"sender\"\nduration = "
      "\"{:.0f}ms\"\n{}",
      plain(what), exported.flows, exported.scale,
      each > 1 ? fmt::format("# Each QP stands for up to {} flows.\n", each) : "",
      2 * end / 1ms + 1000, flows);
  return exported;
}

}  // namespace rocelab::fabric
