#include "workflows/diagnosis/captured.hpp"

#include <algorithm>

#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {
namespace {

using analysis::FindingKind;

/// The counters to judge. Each is included only if the capture shows the problem that it counts.
MetricList counters_to_judge(const analysis::Analysis& capture) {
  MetricList counts;
  // Any sender retransmits once after a lost ACK. How much it repeats then is no symptom.
  const bool has_late_acks = std::ranges::any_of(capture.flows, [](const analysis::Flow& flow) {
    return std::ranges::count(flow.impairments, analysis::Fault::hold_acks,
                              &analysis::Impairment::kind) > 0;
  });
  if (has_late_acks || capture.sum_of(FindingKind::spurious_resend).count > 1 ||
      capture.has(FindingKind::no_answer))
    counts.push_back(SymptomMetric::of_count("retransmitted"));
  if (capture.has(FindingKind::loss)) counts.push_back(SymptomMetric::of_count("switch_dropped"));
  if (capture.totals.pfc_frames > 0) counts.push_back(SymptomMetric::of_count("switch_pauses"));
  return counts;
}

/// Whether a cause lessens the retransmissions of an outage only by its timing. The outage and the
/// run begin and end at fixed times. So a trait that shifts the traffic changes how much is in
/// flight when the outage begins, and a timeout changes how many retries fit into the run. Only the
/// retry count decides how often a sender retransmits in the end.
bool only_shifts_traffic(const Cause& cause) {
  return cause.change.trait != Trait(trait::sender_retry_count) &&
         std::ranges::any_of(
             cause.gains, [](const Gain& gain) { return gain.metric.name() == "retransmitted"; });
}

void make_inconclusive(Explanation& explanation, std::string why, std::string next_step) {
  explanation.verdict = Verdict::inconclusive;
  explanation.reason = std::move(why);
  explanation.next = std::move(next_step);
  explanation.causes.clear();
  explanation.misbehaviours.clear();
  using enum DeviceResult::Status;
  for (DeviceResult& device : explanation.devices) {
    if (device.status == cleared || device.status == blamed) device.status = undetermined;
  }
}

}  // namespace

Explanation explain_capture(Incident incident, const analysis::Analysis& capture,
                            const reproduce::Reproduction& reproduction,
                            const MakeLineup& make_lineup) {
  const std::string manual_advice =
      "Write the scenario with rocelab reproduce, add what the capture cannot show, and give it as "
      "--scenario.";
  Explanation explanation;
  if (reproduction.mismatch) {
    make_inconclusive(explanation,
                      "the bench does not repeat the capture: " + *reproduction.mismatch,
                      "Check that these are the capture's devices. " + manual_advice);
    return explanation;
  }
  const Scenario& scenario = incident.scenario;
  incident.metrics = {SymptomMetric::all_of(scenario, incident.bench_runs.front()),
                      SymptomMetric::of_captured_flows(scenario), counters_to_judge(capture)};
  // Nothing completes during an outage, and a sender that gives up sooner would look faster. So
  // judge only the counters.
  const auto is_outage = [](const Event& event) {
    return event.action == EventAction::drop && event.until;
  };
  const bool has_outage = std::ranges::any_of(scenario.events, is_outage);
  if (has_outage) incident.metrics = {counters_to_judge(capture)};
  explanation = explain(incident, make_lineup);
  // After a lost ACK and no answer, the run also ends at a fixed time. A longer timeout then only
  // moves the retransmissions past its end.
  const auto drops_ack = [](const Event& event) {
    return event.action == EventAction::drop && event.target == Event::Target::ack;
  };
  const bool is_silent_after_lost_ack =
      capture.has(FindingKind::no_answer) && std::ranges::any_of(scenario.events, drops_ack);
  const auto is_artefact = [&](const Cause& cause) {
    const bool explains_silence = cause.change.trait == Trait(trait::receiver_acks_duplicates);
    return (has_outage || (is_silent_after_lost_ack && !explains_silence)) &&
           only_shifts_traffic(cause);
  };
  if ((has_outage && !explanation.misbehaviours.empty()) ||
      std::ranges::any_of(explanation.causes, is_artefact)) {
    make_inconclusive(explanation,
                      "the responder stops answering, and the capture does not show why",
                      manual_advice);
  }
  // A sender that gives up early leaves few traces, and its silence looks like the end of its work.
  const bool gives_up_early =
      std::ranges::count(restorations(incident.duts), Trait(trait::sender_retry_count),
                         &Change::trait) > 0;
  const auto blames = [&](Trait trait) {
    return std::ranges::any_of(explanation.causes,
                               [&](const Cause& cause) { return cause.change.trait == trait; });
  };
  if (gives_up_early && capture.has(FindingKind::no_answer) &&
      blames(trait::receiver_acks_duplicates)) {
    make_inconclusive(explanation,
                      "the capture does not show whether a request or its ACK was lost, and the "
                      "sender's retry_count is at fault if it was the request",
                      manual_advice);
  } else if (gives_up_early && capture.findings.empty() &&
             std::ranges::any_of(capture.flows, &analysis::Flow::ends_unanswered)) {
    make_inconclusive(
        explanation,
        "the capture ends with a request unanswered, and the sender's retry_count is so low that "
        "it may have given up",
        "Capture for longer than the sender's timeout, and check whether its QP failed.");
  }
  // The scenario may lose goodput that the captured traffic did not, as when the capture ends
  // before the last ACK. Within 10% of the expected devices' goodput, the capture has no such
  // symptom.
  const auto is_not_in_capture = [&](const Symptom& symptom) {
    const auto captured = static_cast<double>(reproduction.captured_goodput.bits_per_second);
    return symptom.metric.name() == "goodput" && captured >= 0.9 * symptom.expected.value_or(0);
  };
  if (capture.findings.empty() && explanation.verdict != Verdict::inconclusive &&
      std::ranges::any_of(explanation.symptoms, is_not_in_capture)) {
    make_inconclusive(explanation, "the scenario loses goodput that the captured traffic did not",
                      manual_advice);
  }
  if (explanation.verdict != Verdict::healthy) return explanation;

  // The capture itself shows a problem, so the verdict is not healthy, though no device is blamed.
  if (!capture.findings.empty()) {
    // The values of FindingKind are in order of severity, the most severe first.
    const FindingKind most_severe =
        std::ranges::min(capture.findings, {}, &analysis::Finding::kind).kind;
    make_inconclusive(
        explanation,
        fmt::format("the capture shows {}, and the expected devices do no better with its traffic",
                    name_of(most_severe)),
        "Look for the cause of the scenario's events, which is not on this bench; or for an "
        "application that asks too much.");
  } else if (reproduction.similarity.rate_error > 0.1 && !incident.network.real_time &&
             !restorations(incident.duts).empty()) {
    make_inconclusive(explanation,
                      "the scenario is only roughly like the capture, and may miss a deviation "
                      "that the captured traffic hit",
                      manual_advice);
  }
  return explanation;
}

}  // namespace rocelab
