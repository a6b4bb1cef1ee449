#include "workflows/reproduce/open_questions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "workflows/reproduce/candidate_events.hpp"

namespace rocelab::reproduce {
namespace {

using analysis::FindingKind;
using analysis::Flow;

/// Penalties are in the units of Similarity::distance, in which a missing finding costs 1.
constexpr double event_penalty = 0.04;
/// A rate or depth limit costs more than an event, because it can mimic almost any slow device, and
/// so hide its fault.
constexpr double limit_penalty = 0.08;

Rate pace_of(const Flow& flow) {
  return flow.pace.value_or(analysis::rate_of(flow.wire_bytes.count, flow.span.length()));
}

void limit_to_captured_rate(FlowSettings& settings, const Flow& flow) {
  // Round to three digits, so that similar flows can share one [[flow]] table.
  const std::uint64_t bits = pace_of(flow).bits_per_second;
  std::uint64_t unit = 1;
  while (bits / unit >= 1000) unit *= 10;
  if (flow.packets > 1 && bits >= 1'000'000) settings.rate = Rate{bits / unit * unit};
}

/// The ACK timeout code for a duration: the timeout is 4.096 us times 2 to the power of the code.
double timeout_code_for(Duration timeout) { return std::log2(analysis::ratio(timeout, 4096ns)); }

}  // namespace

OpenQuestions::OpenQuestions(const analysis::Analysis& capture, const BenchInfo& bench)
    : capture_(capture), bench_(bench), selection_(select_flows(capture, bench)) {
  const bool incast = selection_.requesters.size() > 1;
  add_device_question();
  add_event_question(loss_events(capture, selection_), 1, event_penalty);
  add_event_question(reorder_events(capture, selection_), 1, event_penalty);
  add_event_question(timeout_events(capture, selection_), 1, event_penalty);
  add_event_question(outage_events(capture, selection_, bench.network.rate), 1, event_penalty);
  // If the bench's receiver falls silent after a single lost ACK, that is likelier than a dead
  // path.
  add_event_question(last_ack_events(capture, selection_), 1, event_penalty / 4);
  add_event_question(nak_events(capture, selection_), 1, event_penalty);
  add_event_question(pause_events(capture, selection_), 1, event_penalty);
  // In an incast the bench's own switch probably marks packets, so the guess is to add no events.
  add_event_question(congestion_events(capture, selection_),
                     incast && !capture.has(FindingKind::marks_without_cnps) ? 0 : 1,
                     event_penalty);
  add_timeout_question();
  add_start_question();
  add_limit_questions();
}

void OpenQuestions::add_event_question(const std::vector<EventList>& options, std::size_t guess,
                                       double penalty) {
  if (options.empty()) return;
  Question& question = questions_.emplace_back(Question{.guess = guess, .penalty = penalty});
  for (const EventList& events : options) {
    question.options.emplace_back([events](Draft& draft) {
      draft.events.insert(draft.events.end(), events.begin(), events.end());
    });
  }
}

/// Asks which of the bench's devices stands for which captured host.
void OpenQuestions::add_device_question() {
  constexpr std::size_t max_rotations = 8;
  Question question{.penalty = event_penalty / 2};
  const std::size_t pairings = bench_.senders.size() * bench_.receivers.size();
  for (std::size_t rotation = 1; rotation < std::min(pairings, max_rotations); ++rotation) {
    question.options.emplace_back([this, rotation](Draft& draft) {
      draft.qps = draft_qps(capture_, selection_, bench_, draft.play, rotation);
    });
  }
  if (!question.options.empty()) questions_.push_back(std::move(question));
}

/// Asks for the QPs' timeout code, which a capture does not state. It may match the observed
/// timeouts, or be just long enough for the longest wait that did not time out.
void OpenQuestions::add_timeout_question() {
  if (bench_.network.runs_perftest) return;
  Duration max_wait{};
  for (const std::size_t index : selection_.flows)
    max_wait = std::max(max_wait, capture_.flows[index].longest_wait);
  for (const analysis::Span& pause : capture_.pauses) max_wait = std::max(max_wait, pause.length());
  const analysis::Delays timeouts = capture_.sum_of(FindingKind::timeout_recovery).delay;
  Question question{.penalty = event_penalty};
  const auto add_code_option = [&](double wanted) {
    const auto code = static_cast<unsigned>(std::clamp(wanted, 1.0, 31.0));
    if (code == standard_timeout_code) return;
    question.options.emplace_back([code](Draft& draft) {
      for (DraftQp& qp : draft.qps) qp.settings.timeout_code = code;
    });
  };
  if (timeouts.count > 0) add_code_option(std::round(timeout_code_for(timeouts.min_delay)));
  // The run is cut off at the capture's length, so its timeouts must be as short. On a bench the
  // search finds that by itself, and a guess could hide a sender whose timeout is at fault.
  if (!bench_.from_file && capture_.has(FindingKind::no_answer))
    question.guess = question.options.size();
  if (timeout_code_for(max_wait) > standard_timeout_code &&
      (timeouts.count == 0 || max_wait > 2 * timeouts.max_delay)) {
    add_code_option(std::ceil(timeout_code_for(max_wait)));
    question.guess = question.options.size();
  }
  if (!question.options.empty()) questions_.push_back(std::move(question));
}

/// Asks whether the flows started at different times. Small offsets are ignored, since even flows
/// that start together reach the capture point one after another.
void OpenQuestions::add_start_question() {
  Duration max_start{};
  for (const std::size_t index : selection_.flows)
    max_start = std::max(max_start, capture_.flows[index].span.from - selection_.first_request);
  const Duration step = std::max<Duration>(selection_.span.length() / 50, 10us);
  if (max_start < step) return;
  // Each QP starts at its captured offset, rounded down to a multiple of `step`.
  const auto stagger_starts = [this, step](Draft& draft) {
    for (DraftQp& qp : draft.qps)
      qp.settings.start = (flow_of(qp).span.from - selection_.first_request) / step * step;
  };
  questions_.push_back(
      {{stagger_starts}, max_start > std::max<Duration>(5 * step, 100us) ? 1U : 0U, event_penalty});
}

void OpenQuestions::add_limit_questions() {
  constexpr std::size_t max_classes = 6;
  std::map<FlowClass, std::vector<const Flow*>> classes;
  double load = 0;
  for (const std::size_t index : selection_.flows) {
    const Flow& flow = capture_.flows[index];
    if (classes.size() < max_classes || classes.contains(FlowClass::of(flow)))
      classes[FlowClass::of(flow)].push_back(&flow);
    load += analysis::ratio(pace_of(flow), bench_.network.rate);
  }
  const bool uncongested = load < 0.9 && capture_.totals.cnps + capture_.totals.pfc_frames == 0;
  for (const auto& [flow_class, flows] : classes) add_limit_question(flows, uncongested);
}

OpenQuestions::Option OpenQuestions::option_for_class(const FlowClass& flow_class,
                                                      const Change& change) const {
  return [this, flow_class, change](Draft& draft) {
    for (DraftQp& qp : draft.qps) {
      if (FlowClass::of(flow_of(qp)) == flow_class) change(qp.settings, flow_of(qp));
    }
  };
}

void OpenQuestions::add_limit_question(const std::vector<const Flow*>& flows, bool uncongested) {
  const Flow& first = *flows.front();
  Question& question = questions_.emplace_back(Question{.penalty = limit_penalty});
  // A limit near the link's rate would only change how the sender shares its port among its flows.
  const auto limit_rate = [link = bench_.network.rate](FlowSettings& settings, const Flow& flow) {
    if (analysis::ratio(pace_of(flow), link) < 0.97) limit_to_captured_rate(settings, flow);
  };
  question.options.push_back(option_for_class(FlowClass::of(first), limit_rate));
  if (uncongested && first.pace) question.guess = 1;
  if (first.service != Service::rc || first.messages < 2) return;
  // Offer the captured queue depth, and then each higher power of two up to `max_depth`.
  const std::uint32_t captured_depth =
      first.answers_seen ? std::ranges::max(flows, {}, &Flow::depth)->depth : 1;
  const std::uint64_t max_depth =
      std::min<std::uint64_t>(first.messages - 1, needs_response(first.verb) ? 128 : 64);
  for (std::uint32_t depth = std::max(captured_depth, 1U); depth <= max_depth;
       depth = 2 * std::bit_floor(depth))
    question.options.push_back(option_for_class(
        FlowClass::of(first),
        [depth](FlowSettings& settings, const Flow& /*flow*/) { settings.depth = depth; }));
  // Answer 1 is the rate limit, and answer 2 the smallest depth.
  if (captured_depth == 1 && first.answers_seen && !first.pace) question.guess = 2;
}

std::vector<OpenQuestions::Answers> OpenQuestions::guesses() const {
  Answers likeliest;
  Answers without_limits;
  for (const Question& question : questions_) {
    likeliest.push_back(question.guess);
    without_limits.push_back(question.penalty < limit_penalty ? question.guess : 0);
  }
  return {likeliest, without_limits, Answers(questions_.size())};
}

double OpenQuestions::penalty_of(const Answers& answers) const {
  double penalty = 0;
  for (std::size_t index = 0; index < answers.size(); ++index) {
    // Break ties in favour of the earlier option, which is the simpler.
    if (answers[index] > 0)
      penalty += questions_[index].penalty + 0.002 * static_cast<double>(answers[index]);
  }
  return penalty;
}

Draft OpenQuestions::draft(const Answers& answers, Play play) const {
  Draft draft{.play = play, .qps = draft_qps(capture_, selection_, bench_, play, 0)};
  for (std::size_t index = 0; index < answers.size(); ++index) {
    if (answers[index] > 0) questions_[index].options.at(answers[index] - 1)(draft);
  }
  set_duration(draft);
  add_victim(draft);
  drop_unsupported(draft);
  return draft;
}

void OpenQuestions::set_duration(Draft& draft) const {
  const Duration length = selection_.span.length();
  // After a few losses of single packets, a flow either completes or fails by itself.
  const auto silences_responder = [](const DraftEvent& event) {
    return event.action == "drop" && std::ranges::any_of(event.keys, [](const std::string& key) {
             return key.starts_with("on =");
           });
  };
  if (capture_.has(FindingKind::no_answer) &&
      std::ranges::any_of(draft.events, silences_responder)) {
    // A flow that gets no answer never completes, so end the run just after the captured length.
    draft.duration = length + length / 64;
  } else if (capture_.has(FindingKind::unfairness) && !bench_.network.runs_perftest) {
    // Under unfairness, the bytes that a flow sent show the share that it got, and not what it
    // wanted to send. So the flows that lasted into the final 5% of the time get `messages` = 0,
    // which means unlimited.
    const auto lasts_to_end = [&](const DraftQp& qp) {
      return flow_of(qp).span.until >= selection_.span.until - length / 20;
    };
    if (std::ranges::count_if(draft.qps, lasts_to_end) < 2) return;
    for (DraftQp& qp : draft.qps) qp.settings.messages *= lasts_to_end(qp) ? 0 : 1;
    draft.duration = length;
    draft.warmup = length / 2;
  }
}

/// A pause storm harms other flows, which a single mirror port does not show. Add a victim flow to
/// an idle receiver, to reveal whether the pauses spread.
void OpenQuestions::add_victim(Draft& draft) const {
  if (!capture_.has(FindingKind::pause_storm) || capture_.pauses.empty() ||
      draft.play != Play::none || draft.qps.size() == Port::max_trains)
    return;
  const auto idle = std::ranges::find_if(bench_.receivers, [&](const BenchInfo::Device& device) {
    return std::ranges::none_of(draft.qps,
                                [&](const DraftQp& one) { return one.settings.to == device.name; });
  });
  if (idle == bench_.receivers.end()) return;
  DraftQp victim = draft.qps.front();
  victim.flow.reset();
  victim.settings.to = idle->name;
  victim.settings.messages = 16;
  victim.settings.start =
      selection_.offset_of(std::ranges::max(capture_.pauses, {}, &analysis::Span::length).from) +
      1ms;
  if (victim.settings.start < draft.duration.value_or(Duration::max())) draft.qps.push_back(victim);
}

void OpenQuestions::drop_unsupported(Draft& draft) const {
  const Network& network = bench_.network;
  std::erase_if(draft.events, [&](const DraftEvent& event) {
    const bool is_stall = event.action == "pause" || event.action == "rnr";
    const bool by_responder =
        event.action == "rnr" || event.action == "nak" || event.action == "cnp";
    return (is_stall && !network.may_stall) || (by_responder && draft.play == Play::sender);
  });
  if (draft.events.size() > Port::max_rules) draft.events.resize(Port::max_rules);
  if (!network.runs_perftest || draft.play == Play::sender) return;
  for (DraftQp& qp : draft.qps) {
    qp.settings.start = {};
    qp.settings.rate.reset();
  }
}

}  // namespace rocelab::reproduce
