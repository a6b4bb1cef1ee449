#include "report/table.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab {

std::string table(const std::vector<Words>& rows) {
  std::vector<std::size_t> widths;
  for (const Words& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Words& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("  {:<{}}", row[column], widths[column]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string indented(const Words& lines) {
  std::string text;
  for (const std::string& line : lines) text += fmt::format("  {}\n", line);
  return text;
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f; }, ' ');
  return text;
}

std::string title_of(const std::string& check, const std::optional<DeviceId>& device) {
  return check + (device && device->named() ? " of " + device->name : "");
}

std::string evidence_text(const std::vector<Evidence>& frames, Role device) {
  Words parts;
  for (const Evidence& frame : frames) {
    const bool numbered = frame.packet != "CNP" && frame.packet != "PFC";
    const std::string psn = numbered ? fmt::format(" (PSN {})", frame.psn.value()) : "";
    const Duration since = frame.time - frames.front().time;
    const char* const way = since < Duration::zero() ? " earlier, " : " later, ";
    const std::string when = parts.empty() ? "" : to_text(std::chrono::abs(since)) + way;
    parts.push_back(fmt::format("{}the {}'s {}{}", when,
                                frame.from_tester ? "tester" : name_of(device), frame.packet, psn));
  }
  return join(parts, "; ");
}

std::string footer(const Provenance& provenance) {
  std::string text =
      fmt::format("\nMeasured with the {} engine, seed {}.\n", provenance.engine, provenance.seed);
  if (provenance.in_place_reason)
    text +=
        fmt::format("The bench was treated as in place, since {}.\n", *provenance.in_place_reason);
  if (!provenance.exactness) return text;
  const Exactness& kept = *provenance.exactness;
  if (kept.cores.empty()) return text + "Its NIC and its clock were simulated.\n";
  return text +
         fmt::format(
             "It paced by {} and stamped by {}, with a resolution of {}. Frames left up to {} "
             "late, and were stamped up to {} late.\n"
             "Partial sends {}, empty pool {}, missed {}, descheduled {}; the core was away for up "
             "to {}.\n",
             kept.pacing, kept.stamps, to_text(kept.resolution), to_text(kept.lateness),
             to_text(kept.stamp_lateness), kept.partial_sends, kept.empty_pool, kept.missed,
             kept.descheduled, to_text(kept.longest_absence));
}

}  // namespace rocelab
