#include "diagnosis/captured.hpp"

#include <algorithm>

namespace rocelab {
namespace {

using analysis::Kind;

/// Counts are judged only where the capture shows what they count.
std::vector<Gauge> counts_in(const analysis::Analysis& capture) {
  std::vector<Gauge> counts;
  if (capture.has(Kind::spurious_resend) || capture.has(Kind::no_answer))
    counts.push_back(Gauge::of_count("retransmitted"));
  if (capture.has(Kind::loss)) counts.push_back(Gauge::of_count("switch_dropped"));
  if (capture.totals.pfc_frames > 0) counts.push_back(Gauge::of_count("switch_pauses"));
  return counts;
}

void cast_doubt(Explanation& explanation, std::string why, std::string next) {
  explanation.verdict = Verdict::inconclusive;
  explanation.doubt = std::move(why);
  explanation.next = std::move(next);
  for (Acquittal& device : explanation.devices) {
    if (device.status == Acquittal::Status::cleared) device.status = Acquittal::Status::open;
  }
}

}  // namespace

Explanation explain_capture(Incident incident, const analysis::Analysis& capture,
                            const reproduce::Reproduction& reproduction,
                            const MakeTwins& make_twins) {
  const std::string by_hand =
      "Write the scenario with rocelab reproduce, add what the capture cannot show, and give it as "
      "--scenario.";
  Explanation explanation;
  if (reproduction.failing) {
    cast_doubt(explanation, "the bench does not repeat the capture: " + *reproduction.failing,
               "Check that these are the capture's devices. " + by_hand);
    return explanation;
  }
  const Scenario& scenario = incident.scenario;
  incident.gauges = {Gauge::all_of(scenario, incident.seen.front()),
                     Gauge::of_captured_flows(scenario), counts_in(capture)};
  // Through an outage nothing completes, and a sender that gives up sooner would seem the faster.
  const auto is_outage = [](const Event& event) {
    return event.deed == Event::Deed::drop && event.until;
  };
  if (std::ranges::any_of(scenario.events, is_outage)) incident.gauges = {counts_in(capture)};
  explanation = explain(incident, make_twins);
  if (explanation.verdict != Verdict::healthy) return explanation;

  // A finding is a symptom, so the bench is not healthy even if no device is to blame for it.
  if (!capture.findings.empty()) {
    const Kind gravest = std::ranges::min(capture.findings, {}, &analysis::Finding::kind).kind;
    cast_doubt(
        explanation,
        fmt::format(
            "the capture shows {}, and the expected devices fare no better with its traffic",
            name_of(gravest)),
        "Look for what brought about the scenario's events, which is not on this bench; or for "
        "an application that asks too much.");
  } else if (reproduction.likeness.pace > 0.1 && !incident.live &&
             !restorations(incident.patients).empty()) {
    cast_doubt(explanation,
               "the scenario is only roughly like the capture, and may spare a deviation that the "
               "capture met",
               by_hand);
  }
  return explanation;
}

}  // namespace rocelab
