#include "fabric/results/documents.hpp"
#include "fabric/results/figures.hpp"

namespace rocelab::fabric {
namespace {

Json json_of(const Description& description) {
  const PartCounts& parts = description.parts;
  const Bisection& bisection = description.bisection;
  Json lengths = Json::array();
  for (std::size_t links = 0; links < description.pairs_by_hops.size(); ++links) {
    if (const std::uint64_t pairs = description.pairs_by_hops[links]; pairs > 0)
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

/// The share of GPU pairs at each path length, such as "2: 25%, 4: 75%". Lengths are grouped into
/// ranges if there are many.
std::string path_lengths_text(const Description& description) {
  constexpr std::size_t max_ranges = 8;
  const auto all_pairs = static_cast<double>(description.parts.gpus * (description.parts.gpus - 1));
  const std::size_t width = (description.diameter_links() + max_ranges - 1) / max_ranges;
  Words ranges;
  for (std::size_t first = 1; first <= description.diameter_links(); first += width) {
    const std::size_t last = std::min<std::size_t>(first + width - 1, description.diameter_links());
    double pairs = 0;
    for (std::size_t links = first; links <= last; ++links)
      pairs += static_cast<double>(description.pairs_by_hops[links]);
    if (pairs > 0)
      ranges.push_back(fmt::format("{}{}: {:.3g}%", first,
                                   last > first ? fmt::format("-{}", last) : "",
                                   100 * pairs / all_pairs));
  }
  return join(ranges, ", ");
}

std::string failure_effect_text(const TierFailure& tier) {
  Words effects;
  if (tier.gpus_cut_off > 0) effects.push_back(fmt::format("cuts off {} GPUs", tier.gpus_cut_off));
  if (tier.gpus_slowed > 0)
    effects.push_back(fmt::format("takes a port from {} GPUs", tier.gpus_slowed));
  return effects.empty()
             ? fmt::format("cuts off no GPU; the rest share what its {} cables carried", tier.radix)
             : join(effects, ", and ");
}

/// The lower and upper bounds of the bisection, as multiples of a full fat-tree's.
std::array<double, 2> bisection_multiples(const ComparedTopology& compared, Rate unit_rate) {
  return {compared.fat_tree_multiple(compared.description.bisection.low, unit_rate),
          compared.fat_tree_multiple(compared.description.bisection.high, unit_rate)};
}

std::string range_text(const std::array<double, 2>& range) {
  const std::string low = fmt::format("{:.3g}", range[0]);
  const std::string high = fmt::format("{:.3g}", range[1]);
  return low == high ? low : low + " to " + high;
}

/// Whether a bisection that lies in `range` is at least `claim`, allowing for rounding errors.
const char* judge_claim(const std::array<double, 2>& range, double claim) {
  return range[0] >= claim * (1 - 1e-9)  ? "holds"
         : range[1] < claim * (1 - 1e-9) ? "fails"
                                         : "undecided";
}

Json json_of(const TopologyComparison& comparison, const ComparedTopology& compared,
             const ComparisonOptions& options, std::optional<double> claim) {
  Json json{{"topology", compared.name}};
  json.update(json_of(compared.description));
  json.update({{"port_rate_bps", compared.port_rate.bits_per_second},
               {"cost", std::round(compared.bill.cost)},
               {"watts", std::round(compared.bill.watts)}});
  for (const auto& [key, rate] : {std::pair{"at_equal_link_rate", compared.port_rate},
                                  {"at_equal_gpu_rate", options.gpu_rate}}) {
    const std::array<double, 2> range = bisection_multiples(compared, rate);
    json["bisection"][key] = {{"low", range[0]}, {"high", range[1]}};
    if (claim) json["bisection"][key]["claim"] = judge_claim(range, *claim);
  }
  for (std::size_t job = 0; job < comparison.jobs.size(); ++job) {
    json["jobs"].push_back(
        {{"name", comparison.jobs[job].name},
         {"gpus", comparison.jobs[job].gpus},
         {"communication_ns", ns(compared.communication[job])},
         {"iteration_ns", ns(comparison.jobs[job].compute + compared.communication[job])}});
  }
  return json;
}

Charts comparison_charts(const TopologyComparison& comparison, const ComparisonOptions& options) {
  constexpr std::size_t max_jobs = 8;
  Bars times{"Iteration time", "Every GPU has the same total bandwidth.", {"", "ns"}};
  Bars cuts{"Bisection",
            "As a multiple of a full fat-tree's, by the narrowest cut that was found.",
            {"", "times"}};
  Bars costs{"Cost for each GPU", "This counts only the fabric.", {options.prices.currency}};
  Bars power{"Power for each GPU", "This counts only the fabric.", {"watts"}};
  for (const ComparedTopology& compared : comparison.topologies) {
    times.rows.push_back(compared.name);
    for (std::size_t job = 0; job < std::min(comparison.jobs.size(), max_jobs); ++job)
      times.add_value(comparison.jobs[job].name,
                      ns(comparison.jobs[job].compute + compared.communication[job]));
    cuts.rows.push_back(compared.name);
    cuts.add_value("at equal link rates", bisection_multiples(compared, compared.port_rate)[1]);
    cuts.add_value("at equal GPU rates", bisection_multiples(compared, options.gpu_rate)[1]);
    const auto gpus = static_cast<double>(compared.description.parts.gpus);
    costs.add_row(compared.name, compared.bill.cost / gpus);
    power.add_row(compared.name, compared.bill.watts / gpus);
  }
  return {times, cuts, costs, power};
}

}  // namespace

Document document_of(const Topology& topology, const Description& description) {
  const PartCounts& parts = description.parts;
  const Bisection& bisection = description.bisection;
  const auto in_servers_text = [](std::uint64_t count) {
    return count > 0 ? fmt::format(", of which {} in servers", count) : "";
  };
  Document document{topology.name()};
  document.section().facts(
      {{"GPUs", fmt::format("{}, which {}", parts.gpus,
                            topology.blueprint().gpus_relay ? "relay" : "do not relay")},
       {"switches", std::to_string(parts.switches) + in_servers_text(parts.server_switches)},
       {"ports", fmt::format("{} on GPUs, {} on switches", parts.gpu_ports, parts.switch_ports)},
       {"cables", std::to_string(parts.cables) + in_servers_text(parts.server_cables)},
       {"diameter", fmt::format("{} links", description.diameter_links())},
       {"mean path", fmt::format("{:.6g} links", description.mean_path_links())},
       {"pairs by path length", path_lengths_text(description)},
       {"bisection",
        bisection.is_exact()
            ? fmt::format("exactly {} each way, in {} cables", to_text(bisection.high),
                          bisection.cables)
            : fmt::format("bounded: at least {}, and a cut of {} cables has {}",
                          to_text(bisection.low), bisection.cables, to_text(bisection.high))}});
  Json json{{"topology", topology.name()}};
  json.update(json_of(description));
  json["switch_failures"] = Json::array();
  Table tiers{{"tier", "switches", "ports", "worst effect of one failure"}};
  for (const TierFailure& tier : description.tiers) {
    json["switch_failures"].push_back({{"tier", tier.tier},
                                       {"switches", tier.switches},
                                       {"radix", tier.radix},
                                       {"worst", topology[tier.worst].name},
                                       {"gpus_cut_off", tier.gpus_cut_off},
                                       {"gpus_slowed", tier.gpus_slowed}});
    tiers.add({tier.tier, std::to_string(tier.switches), std::to_string(tier.radix),
               failure_effect_text(tier)});
  }
  document.json = std::move(json);
  return document.section().table(tiers);
}

Document document_of(const TopologyComparison& comparison, const ComparisonOptions& options,
                     std::optional<double> claim) {
  Json json{{"gpu_rate_bps", options.gpu_rate.bits_per_second},
            {"prices", options.prices.source},
            {"currency", options.prices.currency},
            {"routing", name_of(options.routing.policy)}};
  if (claim) json["bisection_claim"] = *claim;
  Table parts{{"", "GPUs", "switches", "radix", "cables", "port", "diameter", "mean path",
               options.prices.currency + "/GPU", "W/GPU"}};
  Table cuts{{"", "cables", "at equal link rates", "at equal GPU rates"}};
  Table times{.head = {""}};
  for (const TrainingJob& job : comparison.jobs)
    times.head.push_back(fmt::format("{} ({} GPUs)", job.name, job.gpus));
  for (const ComparedTopology& compared : comparison.topologies) {
    json["topologies"].push_back(json_of(comparison, compared, options, claim));
    const PartCounts& counts = compared.description.parts;
    const auto gpus = static_cast<double>(counts.gpus);
    parts.add({compared.name, std::to_string(counts.gpus),
               std::to_string(counts.switches - counts.server_switches),
               std::to_string(counts.radix), std::to_string(counts.cables - counts.server_cables),
               to_text(compared.port_rate), std::to_string(compared.description.diameter_links()),
               fmt::format("{:.2f}", compared.description.mean_path_links()),
               fmt::format("{:.0f}", compared.bill.cost / gpus),
               fmt::format("{:.0f}", compared.bill.watts / gpus)});
    const Bisection& bisection = compared.description.bisection;
    Words cut{compared.name,
              fmt::format("{}{}", bisection.is_exact() ? "" : "at most ", bisection.cables)};
    for (const Rate unit_rate : {compared.port_rate, options.gpu_rate})
      cut.push_back(
          range_text(bisection_multiples(compared, unit_rate)) +
          (claim
               ? fmt::format(" ({})", judge_claim(bisection_multiples(compared, unit_rate), *claim))
               : ""));
    cuts.add(cut);
    Words row{compared.name};
    for (std::size_t job = 0; job < comparison.jobs.size(); ++job)
      row.push_back(fmt::format("{} ({})",
                                text_of(comparison.jobs[job].compute + compared.communication[job]),
                                text_of(compared.communication[job])));
    times.add(row);
  }
  Document document{.json = json, .charts = comparison_charts(comparison, options)};
  document.paragraph("Each GPU has {} in all. The prices are from {}.", to_text(options.gpu_rate),
                     options.prices.source);
  document.table(parts);
  const std::string claim_text = claim ? fmt::format(", against a claim of {}", *claim) : "";
  document.details("Bisection, as a multiple of a full fat-tree's" + claim_text).table(cuts);
  document.section("Iteration time, and the communication in it").table(times);
  return document.section().paragraph(
      "Each job communicates while the others compute. A ring or a tree follows rank order on any "
      "topology, so it may leave some of a GPU's ports idle.");
}

Document document_of_file(const std::string& path, const std::string& format, const Words& lost) {
  const Json json{{"file", path}, {"written_as", format}, {"lost", lost}};
  Document document{.json = json};
  document.set_headline("Wrote {}, as {}.", path, format);
  if (!lost.empty()) document.paragraph("That format does not hold {}.", one_of(lost));
  return document;
}

}  // namespace rocelab::fabric
