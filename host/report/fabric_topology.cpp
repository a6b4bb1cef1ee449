#include "report/fabric.hpp"
#include "report/fabric_figures.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

using fabric::Contender;
using fabric::Description;

Json json_of(const Description& description) {
  const fabric::PartCounts& parts = description.parts;
  const fabric::Bisection& bisection = description.bisection;
  Json lengths = Json::array();
  for (std::size_t links = 0; links < description.pairs_by_links.size(); ++links) {
    if (const std::uint64_t pairs = description.pairs_by_links[links]; pairs > 0)
      lengths.push_back({{"links", links}, {"pairs", pairs}});
  }
  return {{"gpus", parts.gpus},
          {"switches", parts.switches},
          {"cables", parts.cables},
          {"server_switches", parts.server_switches},
          {"server_cables", parts.server_cables},
          {"gpu_ports", parts.gpu_ports},
          {"switch_ports", parts.switch_ports},
          {"radix", parts.radix},
          {"diameter_links", description.diameter_links()},
          {"mean_path_links", description.mean_path_links()},
          {"path_lengths", lengths},
          {"bisection",
           {{"exact", bisection.is_exact()},
            {"cables", bisection.cables},
            {"low_bps", bisection.low.bits_per_second},
            {"high_bps", bisection.high.bits_per_second}}}};
}

std::string lengths_text(const Description& description) {
  constexpr std::size_t most = 8;
  const auto all = static_cast<double>(description.parts.gpus * (description.parts.gpus - 1));
  const std::size_t width = (description.diameter_links() + most - 1) / most;
  Words parts;
  for (std::size_t first = 1; first <= description.diameter_links(); first += width) {
    const std::size_t last = std::min<std::size_t>(first + width - 1, description.diameter_links());
    double pairs = 0;
    for (std::size_t links = first; links <= last; ++links)
      pairs += static_cast<double>(description.pairs_by_links[links]);
    if (pairs > 0)
      parts.push_back(fmt::format("{}{}: {:.3g}%", first,
                                  last > first ? fmt::format("-{}", last) : "", 100 * pairs / all));
  }
  return join(parts, ", ");
}

std::string loss_text(const fabric::TierLoss& tier) {
  Words harms;
  if (tier.gpus_cut_off > 0) harms.push_back(fmt::format("cuts off {} GPUs", tier.gpus_cut_off));
  if (tier.gpus_slowed > 0)
    harms.push_back(fmt::format("takes a port from {} GPUs", tier.gpus_slowed));
  return harms.empty()
             ? fmt::format("cuts off no GPU; the rest share what its {} cables carried", tier.radix)
             : join(harms, ", and ");
}

/// The least and the most that it can be, as a multiple of a fat-tree's.
std::array<double, 2> multiples(const Contender& one, Rate each) {
  return {one.multiple(one.description.bisection.low, each),
          one.multiple(one.description.bisection.high, each)};
}

std::string range_text(const std::array<double, 2>& range) {
  const std::string low = fmt::format("{:.3g}", range[0]);
  const std::string high = fmt::format("{:.3g}", range[1]);
  return low == high ? low : low + " to " + high;
}

const char* judge(const std::array<double, 2>& range, double claim) {
  return range[0] >= claim * (1 - 1e-9)  ? "holds"
         : range[1] < claim * (1 - 1e-9) ? "fails"
                                         : "undecided";
}

Json json_of(const fabric::Contest& contest, const Contender& one,
             const fabric::ContestTerms& terms, std::optional<double> claim) {
  Json json{{"topology", one.name}};
  json.update(json_of(one.description));
  json.update({{"port_rate_bps", one.port_rate.bits_per_second},
               {"cost", std::round(one.bill.cost)},
               {"watts", std::round(one.bill.watts)}});
  for (const auto& [key, rate] :
       {std::pair{"at_equal_link_rate", one.port_rate}, {"at_equal_gpu_rate", terms.gpu_rate}}) {
    const std::array<double, 2> range = multiples(one, rate);
    json["bisection"][key] = {{"low", range[0]}, {"high", range[1]}};
    if (claim) json["bisection"][key]["claim"] = judge(range, *claim);
  }
  for (std::size_t job = 0; job < contest.jobs.size(); ++job) {
    json["jobs"].push_back(
        {{"name", contest.jobs[job].name},
         {"gpus", contest.jobs[job].gpus},
         {"communication_ns", ns(one.communication[job])},
         {"iteration_ns", ns(contest.jobs[job].compute + one.communication[job])}});
  }
  return json;
}

}  // namespace

Document document_of(const fabric::Topology& topology, const Description& description) {
  const fabric::PartCounts& parts = description.parts;
  const fabric::Bisection& bisection = description.bisection;
  const auto inside = [](std::uint64_t count) {
    return count > 0 ? fmt::format(", of which {} in servers", count) : "";
  };
  std::string text =
      topology.name() + "\n\n" +
      table({{"GPUs", fmt::format("{}, which {}", parts.gpus,
                                  topology.blueprint().gpus_relay ? "relay" : "do not relay")},
             {"switches", std::to_string(parts.switches) + inside(parts.server_switches)},
             {"ports",
              fmt::format("{} on GPUs, {} on switches", parts.gpu_ports, parts.switch_ports)},
             {"cables", std::to_string(parts.cables) + inside(parts.server_cables)},
             {"diameter", fmt::format("{} links", description.diameter_links())},
             {"mean path", fmt::format("{:.6g} links", description.mean_path_links())},
             {"pairs by links", lengths_text(description)},
             {"bisection", bisection.is_exact()
                               ? fmt::format("exactly {} each way, in {} cables",
                                             to_text(bisection.high), bisection.cables)
                               : fmt::format("bounded: at least {}, and a cut of {} cables has {}",
                                             to_text(bisection.low), bisection.cables,
                                             to_text(bisection.high))}});
  Json json{{"format", format_version}, {"topology", topology.name()}};
  json.update(json_of(description));
  json["switch_failures"] = Json::array();
  std::vector<Words> rows{{"tier", "switches", "ports", "at worst, one's failure"}};
  for (const fabric::TierLoss& tier : description.tiers) {
    json["switch_failures"].push_back({{"tier", tier.tier},
                                       {"switches", tier.switches},
                                       {"radix", tier.radix},
                                       {"worst", topology[tier.worst].name},
                                       {"gpus_cut_off", tier.gpus_cut_off},
                                       {"gpus_slowed", tier.gpus_slowed}});
    rows.push_back(
        {tier.tier, std::to_string(tier.switches), std::to_string(tier.radix), loss_text(tier)});
  }
  if (rows.size() > 1) text += "\n" + table(rows);
  return {printable(text), dump(json)};
}

Document document_of(const fabric::Contest& contest, const fabric::ContestTerms& terms,
                     std::optional<double> claim) {
  Json json{{"format", format_version},
            {"gpu_rate_bps", terms.gpu_rate.bits_per_second},
            {"prices", terms.prices.source},
            {"currency", terms.prices.currency},
            {"routing", fabric::routing_names()[static_cast<std::size_t>(terms.routing.kind)]}};
  if (claim) json["bisection_claim"] = *claim;
  std::vector<Words> parts{{"", "GPUs", "switches", "radix", "cables", "port", "diameter",
                            "mean path", terms.prices.currency + "/GPU", "W/GPU"}};
  std::vector<Words> cuts{{"", "cables", "at equal link rates", "at equal GPU rates"}};
  std::vector<Words> times{{""}};
  for (const fabric::TrainingJob& job : contest.jobs)
    times[0].push_back(fmt::format("{} ({} GPUs)", job.name, job.gpus));
  for (const Contender& one : contest.contenders) {
    json["topologies"].push_back(json_of(contest, one, terms, claim));
    const fabric::PartCounts& counts = one.description.parts;
    const auto gpus = static_cast<double>(counts.gpus);
    parts.push_back({one.name, std::to_string(counts.gpus),
                     std::to_string(counts.switches - counts.server_switches),
                     std::to_string(counts.radix),
                     std::to_string(counts.cables - counts.server_cables), to_text(one.port_rate),
                     std::to_string(one.description.diameter_links()),
                     fmt::format("{:.2f}", one.description.mean_path_links()),
                     fmt::format("{:.0f}", one.bill.cost / gpus),
                     fmt::format("{:.0f}", one.bill.watts / gpus)});
    const fabric::Bisection& bisection = one.description.bisection;
    Words& cut = cuts.emplace_back(Words{
        one.name, fmt::format("{}{}", bisection.is_exact() ? "" : "at most ", bisection.cables)});
    for (const Rate each : {one.port_rate, terms.gpu_rate})
      cut.push_back(range_text(multiples(one, each)) +
                    (claim ? fmt::format(" ({})", judge(multiples(one, each), *claim)) : ""));
    Words& row = times.emplace_back(Words{one.name});
    for (std::size_t job = 0; job < contest.jobs.size(); ++job)
      row.push_back(fmt::format("{} ({})",
                                text_of(contest.jobs[job].compute + one.communication[job]),
                                text_of(one.communication[job])));
  }
  return {printable(fmt::format("Each GPU has {} in all. The prices are from {}.\n{}\nBisection, "
                                "as a multiple of a full fat-tree's{}\n{}\n"
                                "Iteration time, and the communication in it\n{}\n"
                                "Each job exchanges while the others compute. A ring or a tree "
                                "follows the ranks on any topology, "
                                "so it may leave some of a GPU's ports idle.\n",
                                to_text(terms.gpu_rate), terms.prices.source, table(parts),
                                claim ? fmt::format(", against a claim of {}", *claim) : "",
                                table(cuts), table(times))),
          dump(json)};
}

Document document_of_file(const std::string& path, const std::string& format, const Words& lost) {
  return {
      printable(fmt::format(
          "Wrote {}, as {}.\n{}", path, format,
          lost.empty() ? "" : fmt::format("That format does not hold {}.\n", one_of(lost)))),
      dump({{"format", format_version}, {"file", path}, {"written_as", format}, {"lost", lost}})};
}

}  // namespace rocelab
