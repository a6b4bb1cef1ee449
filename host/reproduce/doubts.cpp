#include "reproduce/doubts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "reproduce/cues.hpp"

namespace rocelab::reproduce {
namespace {

using analysis::Flow;
using analysis::Kind;

constexpr double event_price = 0.04;
/// A pace or a depth can mimic almost any slow device, and would then hide its fault.
constexpr double restraint_price = 0.08;

Rate pace_of(const Flow& flow) {
  return flow.pace.value_or(analysis::rate_of(flow.wire_bytes.count, flow.span.length()));
}

void keep_pace(Shape& shape, const Flow& flow) {
  // Three digits let like flows share a table.
  const std::uint64_t bits = pace_of(flow).bits_per_second;
  std::uint64_t unit = 1;
  while (bits / unit >= 1000) unit *= 10;
  if (flow.packets > 1 && bits >= 1'000'000) shape.rate = Rate{bits / unit * unit};
}

double code_for(Duration timeout) { return std::log2(analysis::ratio(timeout, 4096ns)); }

}  // namespace

Doubts::Doubts(const analysis::Analysis& capture, const Stage& stage)
    : capture_(capture), stage_(stage), cast_(cast_for(capture, stage)) {
  const bool incast = cast_.requesters.size() > 1;
  add_turns();
  add_cues(losses_of(capture, cast_), 1);
  add_cues(silences_of(capture, cast_), 1);
  add_cues(refusals_of(capture, cast_), 1);
  add_cues(pauses_of(capture, cast_), 1);
  add_cues(congestion_of(capture, cast_), incast && !capture.has(Kind::marks_without_cnps) ? 0 : 1);
  add_timeouts();
  add_starts();
  add_restraints();
}

void Doubts::add_cues(const std::vector<Cues>& ways, std::size_t guess) {
  if (ways.empty()) return;
  Doubt& doubt = doubts_.emplace_back(Doubt{.guess = guess, .price = event_price});
  for (const Cues& cues : ways) {
    doubt.ways.emplace_back(
        [cues](Draft& draft) { draft.cues.insert(draft.cues.end(), cues.begin(), cues.end()); });
  }
}

void Doubts::add_turns() {
  constexpr std::size_t most = 8;
  Doubt doubt{.price = event_price / 2};
  for (std::size_t turn = 1; turn < std::min(stage_.senders.size() * stage_.receivers.size(), most);
       ++turn) {
    doubt.ways.emplace_back([this, turn](Draft& draft) {
      draft.strands = strands_of(capture_, cast_, stage_, draft.play, turn);
    });
  }
  if (!doubt.ways.empty()) doubts_.push_back(std::move(doubt));
}

/// A capture does not state a QP's timeout code: it may be long enough for the longest wait, or be
/// what the timeouts show.
void Doubts::add_timeouts() {
  if (stage_.network.live) return;
  Duration longest{};
  for (const std::size_t index : cast_.flows)
    longest = std::max(longest, capture_.flows[index].longest_wait);
  for (const analysis::Span& pause : capture_.pauses) longest = std::max(longest, pause.length());
  const analysis::Delays timeouts = capture_.sum_of(Kind::timeout_recovery).delay;
  Doubt doubt{.price = event_price};
  const auto add = [&](double wanted) {
    const auto code = static_cast<unsigned>(std::clamp(wanted, 1.0, 31.0));
    if (code == standard_timeout_code) return;
    doubt.ways.emplace_back([code](Draft& draft) {
      for (Strand& strand : draft.strands) strand.shape.timeout_code = code;
    });
  };
  if (timeouts.count > 0) add(std::round(code_for(timeouts.least)));
  if (code_for(longest) > standard_timeout_code &&
      (timeouts.count == 0 || longest > 2 * timeouts.most)) {
    add(std::ceil(code_for(longest)));
    doubt.guess = doubt.ways.size();
  }
  if (!doubt.ways.empty()) doubts_.push_back(std::move(doubt));
}

/// Flows that start together reach the capture point one after another.
void Doubts::add_starts() {
  Duration latest{};
  for (const std::size_t index : cast_.flows)
    latest = std::max(latest, capture_.flows[index].span.from - cast_.first_request);
  const Duration step = std::max<Duration>(cast_.span.length() / 50, 10us);
  if (latest < step) return;
  const auto as_seen = [this, step](Draft& draft) {
    for (Strand& strand : draft.strands)
      strand.shape.start = (flow_of(strand).span.from - cast_.first_request) / step * step;
  };
  doubts_.push_back(
      {{as_seen}, latest > std::max<Duration>(5 * step, 100us) ? 1U : 0U, event_price});
}

void Doubts::add_restraints() {
  constexpr std::size_t most_sorts = 6;
  std::map<Sort, std::vector<const Flow*>> sorts;
  double load = 0;
  for (const std::size_t index : cast_.flows) {
    const Flow& flow = capture_.flows[index];
    if (sorts.size() < most_sorts || sorts.contains(Sort::of(flow)))
      sorts[Sort::of(flow)].push_back(&flow);
    load += analysis::ratio(pace_of(flow), stage_.network.rate);
  }
  const bool calm = load < 0.9 && capture_.totals.cnps + capture_.totals.pfc_frames == 0;
  for (const auto& [sort, flows] : sorts) add_restraint(flows, calm);
}

Doubts::Way Doubts::for_each_of(const Sort& sort, const Change& change) const {
  return [this, sort, change](Draft& draft) {
    for (Strand& strand : draft.strands) {
      if (Sort::of(flow_of(strand)) == sort) change(strand.shape, flow_of(strand));
    }
  };
}

void Doubts::add_restraint(const std::vector<const Flow*>& flows, bool calm) {
  const Flow& first = *flows.front();
  Doubt& doubt = doubts_.emplace_back(Doubt{.price = restraint_price});
  doubt.ways.push_back(for_each_of(Sort::of(first), keep_pace));
  if (calm && first.pace) doubt.guess = 1;
  if (first.service != Service::rc || first.messages < 2) return;
  const std::uint32_t seen =
      first.answers_seen ? std::ranges::max(flows, {}, &Flow::depth)->depth : 1;
  const std::uint64_t deepest =
      std::min<std::uint64_t>(first.messages - 1, needs_response(first.verb) ? 128 : 64);
  for (std::uint32_t depth = std::max(seen, 1U); depth <= deepest;
       depth = 2 * std::bit_floor(depth))
    doubt.ways.push_back(for_each_of(
        Sort::of(first), [depth](Shape& shape, const Flow& /*flow*/) { shape.depth = depth; }));
  if (seen == 1 && first.answers_seen && !first.pace) doubt.guess = 2;
}

std::vector<Doubts::Answers> Doubts::guesses() const {
  Answers likeliest;
  Answers unrestrained;
  for (const Doubt& doubt : doubts_) {
    likeliest.push_back(doubt.guess);
    unrestrained.push_back(doubt.price < restraint_price ? doubt.guess : 0);
  }
  return {likeliest, unrestrained, Answers(doubts_.size())};
}

double Doubts::price_of(const Answers& answers) const {
  double price = 0;
  for (std::size_t index = 0; index < answers.size(); ++index) {
    // Of two ways that match alike, the earlier is the plainer.
    if (answers[index] > 0)
      price += doubts_[index].price + 0.002 * static_cast<double>(answers[index]);
  }
  return price;
}

Draft Doubts::draft(const Answers& answers, Play play) const {
  Draft draft{.play = play, .strands = strands_of(capture_, cast_, stage_, play, 0)};
  for (std::size_t index = 0; index < answers.size(); ++index) {
    if (answers[index] > 0) doubts_[index].ways.at(answers[index] - 1)(draft);
  }
  set_duration(draft);
  add_witness(draft);
  keep_what_the_stage_allows(draft);
  return draft;
}

void Doubts::set_duration(Draft& draft) const {
  const Duration length = cast_.span.length();
  if (capture_.has(Kind::no_answer)) {
    draft.duration = length + length / 64;
  } else if (capture_.has(Kind::unfairness) && !stage_.network.live) {
    // What each flow sent is then the outcome, and not what it had to send.
    const auto lasts = [&](const Strand& strand) {
      return flow_of(strand).span.until >= cast_.span.until - length / 20;
    };
    if (std::ranges::count_if(draft.strands, lasts) < 2) return;
    for (Strand& strand : draft.strands) strand.shape.messages *= lasts(strand) ? 0 : 1;
    draft.duration = length;
    draft.warmup = length / 2;
  }
}

/// A storm's harm is to others, whom one mirror port does not show.
void Doubts::add_witness(Draft& draft) const {
  if (!capture_.has(Kind::pause_storm) || capture_.pauses.empty() || draft.play != Play::none ||
      draft.strands.size() == Port::most_trains)
    return;
  const auto idle = std::ranges::find_if(stage_.receivers, [&](const Stage::Device& device) {
    return std::ranges::none_of(draft.strands,
                                [&](const Strand& one) { return one.shape.to == device.name; });
  });
  if (idle == stage_.receivers.end()) return;
  Strand witness = draft.strands.front();
  witness.flow.reset();
  witness.shape.to = idle->name;
  witness.shape.messages = 16;
  witness.shape.start =
      cast_.offset_of(std::ranges::max(capture_.pauses, {}, &analysis::Span::length).from) + 1ms;
  if (witness.shape.start < draft.duration.value_or(Duration::max()))
    draft.strands.push_back(witness);
}

void Doubts::keep_what_the_stage_allows(Draft& draft) const {
  const Network& network = stage_.network;
  std::erase_if(draft.cues, [&](const Cue& cue) {
    const bool stalls = cue.action == "pause" || cue.action == "rnr";
    const bool answers = cue.action == "rnr" || cue.action == "nak" || cue.action == "cnp";
    return (stalls && !network.may_stall) || (answers && draft.play == Play::sender);
  });
  if (draft.cues.size() > Port::most_rules) draft.cues.resize(Port::most_rules);
  if (!network.live || draft.play == Play::sender) return;
  for (Strand& strand : draft.strands) {
    strand.shape.start = {};
    strand.shape.rate.reset();
  }
}

}  // namespace rocelab::reproduce
