#include "workflows/common/provenance.hpp"

#include "traits/survey_json.hpp"

namespace rocelab {

Json json_of(const Provenance& provenance) {
  Json json{{"engine", provenance.engine}, {"seed", provenance.seed}};
  if (provenance.in_place_reason) json["in_place_reason"] = *provenance.in_place_reason;
  if (const std::optional<TimingQuality>& timing = provenance.timing_quality) {
    json["timing"] = {{"pacing", timing->pacing},
                      {"stamps", timing->stamps},
                      {"cores", timing->cores},
                      {"resolution_ns", nanoseconds(timing->resolution)},
                      {"lateness_ns", nanoseconds(timing->lateness)},
                      {"stamp_lateness_ns", nanoseconds(timing->stamp_lateness)},
                      {"descheduled", timing->descheduled},
                      {"longest_absence_ns", nanoseconds(timing->longest_absence)},
                      {"partial_sends", timing->partial_sends},
                      {"empty_pool", timing->empty_pool},
                      {"missed", timing->missed}};
  }

  return json;
}

void add_provenance(Document& document, const Provenance& provenance) {
  document.details().paragraph("Measured with the {} engine, seed {}.", provenance.engine,
                               provenance.seed);
  if (const std::optional<std::string>& reason = provenance.in_place_reason)
    document.paragraph("The bench was treated as in place, since {}.", *reason);
  if (!provenance.timing_quality) return;
  const TimingQuality& timing = *provenance.timing_quality;
  if (timing.cores.empty()) {
    document.paragraph("Its NIC and its clock were simulated.");
    return;
  }
  document.paragraph(
      "It paced by {} and stamped by {}, with a resolution of {}. Frames left up to {} "
      "late, and were stamped up to {} late.",
      timing.pacing, timing.stamps, to_text(timing.resolution), to_text(timing.lateness),
      to_text(timing.stamp_lateness));
  document.paragraph(
      "Partial sends {}, empty pool {}, missed {}, descheduled {}; the core was away for up to {}.",
      timing.partial_sends, timing.empty_pool, timing.missed, timing.descheduled,
      to_text(timing.longest_absence));
}

}  // namespace rocelab
