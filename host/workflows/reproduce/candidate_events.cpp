#include "workflows/reproduce/candidate_events.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::reproduce {
namespace {

using analysis::Analysis;
using analysis::Fault;
using analysis::Flow;
using analysis::Impairment;

/// The limit for each kind of problem, so that the total stays near a scenario's limit on events.
constexpr std::size_t max_events = 32;

/// An impairment, with the index of its flow in Analysis::flows.
struct FlowImpairment {
  std::size_t flow;
  Impairment impairment;
};

std::vector<FlowImpairment> impairments_of(const Analysis& capture, const FlowSelection& selection,
                                           bool (*wanted)(const Impairment&)) {
  std::vector<FlowImpairment> all;
  for (const std::size_t index : selection.flows) {
    const Flow& flow = capture.flows[index];
    const auto packets = static_cast<std::int64_t>(
        flow.messages * packets_in(flow.message_size, flow.mtu.value_or(4096)));
    for (const Impairment& impairment : flow.impairments) {
      const bool in_range = impairment.packet >= 0 &&
                            impairment.packet < std::min<std::int64_t>(packets, Psn::modulus);
      if (wanted(impairment) && (in_range || impairment.kind == Fault::outage))
        all.push_back({index, impairment});
    }
  }
  std::ranges::stable_sort(all, {}, [](const FlowImpairment& one) { return one.impairment.frame; });
  return all;
}

std::string time_key(const char* key, Duration time) {
  return fmt::format("{} = \"{}\"", key, to_text(time));
}

/// An event's `at` and `until` keys. Times are written with four digits, so the window is widened
/// if rounding could make it empty.
Words window_keys(Duration from, Duration until) {
  return {time_key("at", from), time_key("until", std::max(until, from + from / 256 + 100ns))};
}

DraftEvent event_for(const FlowImpairment& impaired, const FlowSelection& selection) {
  const auto& [flow, impairment] = impaired;
  const auto make_event = [&](const char* action, const char* what, Words keys) {
    return DraftEvent{fmt::format("Frame {}: {}.", impaired.impairment.frame, what), action,
                      impaired.flow, std::move(keys)};
  };
  Words packet{fmt::format("packet = {}", impairment.packet)};
  if (impairment.round > 1) packet.push_back(fmt::format("round = {}", impairment.round));
  const Duration from = selection.offset_of(impairment.span.from);
  switch (impairment.kind) {
    case Fault::drop: return make_event("drop", "a packet is lost", packet);
    case Fault::corrupt: return make_event("corrupt", "a packet has a wrong ICRC", packet);
    case Fault::reorder: return make_event("reorder", "a packet is overtaken", packet);
    case Fault::drop_ack:
    case Fault::drop_last_ack:
      packet.emplace_back("on = \"ack\"");
      return make_event("drop", "an ACK does not reach the requester", packet);
    case Fault::hold_acks: {
      const Duration delay = std::min<Duration>(impairment.span.length(), 10s);
      Words keys = window_keys(from, from + delay);
      keys.insert(keys.end(), {"on = \"ack\"", time_key("delay", std::max<Duration>(delay, 1us))});
      return make_event("delay", "ACKs are held up", keys);
    }
    case Fault::outage: {
      Words keys = window_keys(from, 2 * selection.span.length());
      keys.emplace_back("on = \"request\"");
      return make_event("drop", "the responder stops answering", keys);
    }
    case Fault::rnr:
      packet.push_back(fmt::format("rnr_timer = {}", impairment.syndrome % 32));
      return make_event("rnr", "the responder has no buffer", packet);
    case Fault::fatal_nak: break;
  }
  packet.push_back(fmt::format(
      "code = \"{}\"", impairment.syndrome == Aeth::access_error      ? "access-error"
                       : impairment.syndrome == Aeth::invalid_request ? "invalid-request"
                                                                      : "operational-error"));
  return make_event("nak", "the responder sends a fatal NAK", packet);
}

Alternatives individual_events(const std::vector<FlowImpairment>& all,
                               const FlowSelection& selection) {
  if (all.empty()) return {};
  EventList events;
  for (const FlowImpairment& one : std::span(all).first(std::min(all.size(), max_events)))
    events.push_back(event_for(one, selection));
  return {events};
}

/// The period of the losses in packets, if they have one. It is the shortest interval between two
/// losses. Other intervals may be multiples of it, because a loss causes no NAK while the responder
/// is already discarding packets for go-back-N. If the packets were `lost_before_capture`, each
/// captured interval lacks the lost packet, so one is added.
std::optional<std::uint64_t> period_of(const std::vector<FlowImpairment>& losses,
                                       bool lost_before_capture) {
  std::vector<std::uint64_t> positions;
  positions.reserve(losses.size());
  for (const FlowImpairment& loss : losses) positions.push_back(loss.impairment.payloads_before);
  std::ranges::sort(positions);
  std::vector<std::uint64_t> intervals;
  for (std::size_t index = 1; index < std::min(positions.size(), 2 * max_events); ++index)
    intervals.push_back(positions[index] - positions[index - 1]);
  if (intervals.size() < 3) return {};
  const std::uint64_t min_interval = std::ranges::min(intervals);
  // Nine intervals in ten must be within one packet of a multiple of the shortest.
  const auto near_multiples = std::ranges::count_if(intervals, [&](std::uint64_t interval) {
    return min_interval >= 4 && (interval + 1) % min_interval <= 2;
  });
  if (10 * near_multiples < 9 * std::ssize(intervals)) return {};
  return min_interval + (lost_before_capture ? 1 : 0);
}

/// Sorts the spans, merges those that are within 10 us of each other, and keeps the first few.
std::vector<analysis::Span> merged(std::vector<analysis::Span> spans) {
  std::ranges::sort(spans, {}, &analysis::Span::from);
  std::vector<analysis::Span> joined;
  for (const analysis::Span& span : spans) {
    if (joined.empty() || span.from > joined.back().until + 10us) joined.push_back(span);
    joined.back().until = std::max(joined.back().until, span.until);
  }
  joined.resize(std::min(joined.size(), max_events / 2));
  return joined;
}

}  // namespace

Alternatives loss_events(const Analysis& capture, const FlowSelection& selection) {
  const auto is_loss = [](const Impairment& one) {
    return (one.kind == Fault::drop || one.kind == Fault::corrupt) && !one.by_timeout;
  };
  const std::vector<FlowImpairment> losses = impairments_of(capture, selection, is_loss);
  Alternatives options = individual_events(losses, selection);
  if (losses.empty()) return options;
  const FlowImpairment& first = losses.front();
  const bool one_flow =
      std::ranges::count(losses, first.flow, &FlowImpairment::flow) == std::ssize(losses);
  // All the losses in the capture. `losses` holds only the first few of each selected flow.
  const std::uint64_t count = capture.sum_of(analysis::FindingKind::loss).count;
  // One event that stands for all the losses, with a period or a probability as its keys.
  DraftEvent pattern = event_for(first, selection);
  pattern.comment =
      fmt::format("From frame {} on, {} packets are lost.", first.impairment.frame, count);
  if (!one_flow) pattern.flow.reset();

  const bool lost_before_capture = first.impairment.kind == Fault::drop &&
                                   std::ranges::count(capture.findings, analysis::LossSide::before,
                                                      &analysis::Finding::side) > 0;
  std::uint64_t all_packets = 0;
  for (const std::size_t index : selection.flows) all_packets += capture.flows[index].packets;
  all_packets = std::max<std::uint64_t>(all_packets, 1);
  // The period counts the packets of all flows, but an event on one flow counts only that flow's.
  const std::uint64_t flow_packets = one_flow ? capture.flows[first.flow].packets : all_packets;
  if (const std::optional<std::uint64_t> period = period_of(losses, lost_before_capture)) {
    pattern.keys = {fmt::format(
        "every = {}", std::clamp<std::uint64_t>(*period * flow_packets / all_packets, 2, 1 << 22))};
    options.insert(options.begin(), {pattern});
  } else if (count > max_events) {
    const double chance = static_cast<double>(count) / static_cast<double>(flow_packets + count);
    pattern.keys = {fmt::format("chance = {:.6f}", std::clamp(chance, 1e-6, 0.5))};
    options.insert(options.begin(), {pattern});
  }
  return options;
}

Alternatives reorder_events(const Analysis& capture, const FlowSelection& selection) {
  const auto is_reordering = [](const Impairment& one) { return one.kind == Fault::reorder; };
  return individual_events(impairments_of(capture, selection, is_reordering), selection);
}

Alternatives timeout_events(const Analysis& capture, const FlowSelection& selection) {
  const auto ended_in_timeout = [](const Impairment& impairment) { return impairment.by_timeout; };
  return individual_events(impairments_of(capture, selection, ended_in_timeout), selection);
}

Alternatives last_ack_events(const Analysis& capture, const FlowSelection& selection) {
  const auto is_last_ack = [](const Impairment& one) { return one.kind == Fault::drop_last_ack; };
  return individual_events(impairments_of(capture, selection, is_last_ack), selection);
}

Alternatives outage_events(const Analysis& capture, const FlowSelection& selection,
                           Rate link_rate) {
  const auto is_outage = [](const Impairment& one) { return one.kind == Fault::outage; };
  std::vector<FlowImpairment> outages = impairments_of(capture, selection, is_outage);
  Alternatives options = individual_events(outages, selection);
  if (outages.empty()) return options;
  // A scenario's flow does not idle as the captured one may have, and could be complete before the
  // captured time. So first offer the earliest time at which it can reach the unanswered packet.
  for (auto& [index, outage] : outages) {
    const Flow& flow = capture.flows[index];
    const std::uint64_t packet_bytes =
        std::min<std::uint64_t>(flow.message_size.count, flow.mtu.value_or(1024));
    const auto packets = static_cast<std::uint64_t>(std::max<std::int64_t>(outage.packet, 0));
    outage.span.from =
        std::min(outage.span.from, selection.span.from + link_rate.time_of(packets * packet_bytes));
  }
  options.insert(options.begin(), individual_events(outages, selection).front());
  return options;
}

Alternatives nak_events(const Analysis& capture, const FlowSelection& selection) {
  const auto is_nak = [](const Impairment& impairment) {
    return impairment.kind == Fault::rnr || impairment.kind == Fault::fatal_nak;
  };
  return individual_events(impairments_of(capture, selection, is_nak), selection);
}

Alternatives pause_events(const Analysis& capture, const FlowSelection& selection) {
  EventList events;
  for (const analysis::Span& span : merged(capture.pauses)) {
    if (span.until <= selection.span.from || span.from > selection.span.until) continue;
    const Duration length = span.until - std::max(span.from, selection.span.from);
    const Words keys{time_key("at", selection.offset_of(span.from)),
                     time_key("length", std::clamp<Duration>(length, 100ns, 10s))};
    events.push_back({"Pause frames stop the link.", "pause", selection.flows.front(), keys});
  }
  if (events.empty()) return {};
  return {events};
}

Alternatives congestion_events(const Analysis& capture, const FlowSelection& selection) {
  const bool has_marks = capture.totals.ce_marked > 0;
  // If only CNPs are visible, place the marks earlier by a reference receiver's CNP delay.
  const Duration mark_to_cnp_delay = has_marks ? 0us : 2us;
  std::vector<analysis::Span> spans;
  std::vector<std::size_t> flows;
  EventList individual_cnps;
  std::uint64_t signal_count = 0;
  std::uint64_t packets = 0;
  for (const std::size_t index : selection.flows) {
    const Flow& flow = capture.flows[index];
    const analysis::CongestionSignals& flow_signals = has_marks ? flow.marks : flow.cnps;
    if (flow_signals.count == 0) continue;
    spans.insert(spans.end(), flow_signals.spans.begin(), flow_signals.spans.end());
    flows.push_back(index);
    for (const Time time : flow_signals.times) {
      const Words keys{time_key("at", selection.offset_of(time))};
      individual_cnps.push_back({"A CNP, with no mark in the capture.", "cnp", index, keys});
    }
    signal_count += flow_signals.count;
    packets += flow.packets;
  }
  if (flows.empty()) return {};

  const DraftEvent mark{fmt::format("The capture has {} {}.", signal_count,
                                    has_marks ? "marks" : "CNPs, though no mark"),
                        "mark", flows.size() == 1 ? std::optional(flows.front()) : std::nullopt};
  EventList bursts;
  Duration total_burst_time{};
  for (const analysis::Span& span : merged(spans)) {
    bursts.push_back(mark);
    bursts.back().keys = window_keys(selection.offset_of(span.from - mark_to_cnp_delay),
                                     selection.offset_of(span.until - mark_to_cnp_delay) + 1us);
    total_burst_time += span.length();
  }
  DraftEvent periodic_marks = mark;
  periodic_marks.keys = {
      fmt::format("every = {}", std::clamp<std::uint64_t>(packets / signal_count, 1, 1 << 22))};
  DraftEvent periodic_cnps = periodic_marks;
  periodic_cnps.action = "cnp";
  Alternatives options{bursts, {periodic_marks}};
  // Many signals that lie far apart are more likely periodic marks than bursts.
  if (signal_count > 8 && total_burst_time / static_cast<std::int64_t>(signal_count) > 6us)
    std::swap(options[0], options[1]);
  const bool all_times_known = individual_cnps.size() == signal_count && signal_count <= max_events;
  if (!has_marks) options.push_back(all_times_known ? individual_cnps : EventList{periodic_cnps});
  return options;
}

}  // namespace rocelab::reproduce
