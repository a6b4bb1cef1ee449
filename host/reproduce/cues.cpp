#include "reproduce/cues.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::reproduce {
namespace {

using analysis::Analysis;
using analysis::Flow;
using analysis::Trigger;
using Deed = Trigger::Deed;

/// Of one sort, so that all sorts together stay near a scenario's limit.
constexpr std::size_t most_cues = 32;

struct Befallen {
  std::size_t flow;
  Trigger trigger;
};

template <typename Wanted>
std::vector<Befallen> triggers_of(const Analysis& capture, const Cast& cast, Wanted wanted) {
  std::vector<Befallen> all;
  for (const std::size_t index : cast.flows) {
    const Flow& flow = capture.flows[index];
    const auto packets = static_cast<std::int64_t>(
        flow.messages * packets_in(flow.message_size, flow.mtu.value_or(4096)));
    for (const Trigger& trigger : flow.triggers) {
      const bool in_range =
          trigger.packet >= 0 && trigger.packet < std::min<std::int64_t>(packets, Psn::modulus);
      if (wanted(trigger) && (in_range || trigger.deed == Deed::outage))
        all.push_back({index, trigger});
    }
  }
  std::ranges::stable_sort(all, {}, [](const Befallen& one) { return one.trigger.frame; });
  return all;
}

std::string time_key(const char* key, Duration time) {
  return fmt::format("{} = \"{}\"", key, to_text(time));
}

/// Times are written with four digits, which must keep the two apart.
Words window_keys(Duration from, Duration until) {
  return {time_key("at", from), time_key("until", std::max(until, from + from / 256 + 100ns))};
}

Cue cue_of(const Befallen& befallen, const Cast& cast) {
  const auto& [flow, trigger] = befallen;
  const auto made = [&](const char* action, const char* what, Words keys) {
    return Cue{fmt::format("Frame {}: {}.", befallen.trigger.frame, what), action, befallen.flow,
               std::move(keys)};
  };
  Words packet{fmt::format("packet = {}", trigger.packet)};
  if (trigger.round > 1) packet.push_back(fmt::format("round = {}", trigger.round));
  const Duration from = cast.offset_of(trigger.span.from);
  switch (trigger.deed) {
    case Deed::drop: return made("drop", "a packet is lost", packet);
    case Deed::corrupt: return made("corrupt", "a packet has a wrong ICRC", packet);
    case Deed::drop_ack:
      packet.emplace_back("on = \"ack\"");
      return made("drop", "an ACK does not reach the requester", packet);
    case Deed::hold_acks: {
      const Duration held = std::min<Duration>(trigger.span.length(), 10s);
      Words keys = window_keys(from, from + held);
      keys.insert(keys.end(), {"on = \"ack\"", time_key("delay", std::max<Duration>(held, 1us))});
      return made("delay", "ACKs are held up", keys);
    }
    case Deed::outage: {
      Words keys = window_keys(from, 2 * cast.span.length());
      keys.emplace_back("on = \"request\"");
      return made("drop", "nothing is answered any more", keys);
    }
    case Deed::rnr:
      packet.push_back(fmt::format("rnr_timer = {}", trigger.syndrome % 32));
      return made("rnr", "the responder has no buffer", packet);
    case Deed::fatal_nak: break;
  }
  packet.push_back(fmt::format("code = \"{}\"",
                               trigger.syndrome == Aeth::access_error      ? "access-error"
                               : trigger.syndrome == Aeth::invalid_request ? "invalid-request"
                                                                           : "operational-error"));
  return made("nak", "the responder ends the QP", packet);
}

std::vector<Cues> one_by_one(const std::vector<Befallen>& all, const Cast& cast) {
  if (all.empty()) return {};
  Cues cues;
  for (const Befallen& one : std::span(all).first(std::min(all.size(), most_cues)))
    cues.push_back(cue_of(one, cast));
  return {cues};
}

/// A loss that falls among packets which an earlier one has doomed draws no NAK of its own, so the
/// spaces between those that show are multiples of the period.
std::optional<std::uint64_t> period_of(const std::vector<Befallen>& losses, bool unseen) {
  std::vector<std::uint64_t> places;
  places.reserve(losses.size());
  for (const Befallen& loss : losses) places.push_back(loss.trigger.payloads_before);
  std::ranges::sort(places);
  std::vector<std::uint64_t> spaces;
  for (std::size_t index = 1; index < std::min(places.size(), 2 * most_cues); ++index)
    spaces.push_back(places[index] - places[index - 1]);
  if (spaces.size() < 3) return {};
  const std::uint64_t least = std::ranges::min(spaces);
  const auto fitting = std::ranges::count_if(
      spaces, [&](std::uint64_t space) { return least >= 4 && (space + 1) % least <= 2; });
  if (10 * fitting < 9 * std::ssize(spaces)) return {};
  return least + (unseen ? 1 : 0);
}

std::uint64_t packets_of(const Analysis& capture, const Cast& cast) {
  std::uint64_t packets = 0;
  for (const std::size_t index : cast.flows) packets += capture.flows[index].packets;
  return packets;
}

/// The first few, with those that touch joined.
std::vector<analysis::Span> merged(std::vector<analysis::Span> spans) {
  std::ranges::sort(spans, {}, &analysis::Span::from);
  std::vector<analysis::Span> joined;
  for (const analysis::Span& span : spans) {
    if (joined.empty() || span.from > joined.back().until + 10us) joined.push_back(span);
    joined.back().until = std::max(joined.back().until, span.until);
  }
  joined.resize(std::min(joined.size(), most_cues / 2));
  return joined;
}

}  // namespace

std::vector<Cues> losses_of(const Analysis& capture, const Cast& cast) {
  const std::vector<Befallen> losses = triggers_of(capture, cast, [](const Trigger& trigger) {
    return trigger.deed <= Deed::corrupt && !trigger.by_timeout;
  });
  std::vector<Cues> ways = one_by_one(losses, cast);
  if (losses.empty()) return ways;
  const Befallen& first = losses.front();
  const bool one_flow =
      std::ranges::count(losses, first.flow, &Befallen::flow) == std::ssize(losses);
  const std::uint64_t count = capture.sum_of(analysis::Kind::loss).count;
  Cue pattern = cue_of(first, cast);
  pattern.comment =
      fmt::format("From frame {} on, {} packets are lost.", first.trigger.frame, count);
  if (!one_flow) pattern.flow.reset();

  const bool unseen =
      first.trigger.deed == Deed::drop &&
      std::ranges::count(capture.findings, analysis::Side::before, &analysis::Finding::side) > 0;
  const std::uint64_t all = std::max<std::uint64_t>(packets_of(capture, cast), 1);
  const std::uint64_t own = one_flow ? capture.flows[first.flow].packets : all;
  if (const std::optional<std::uint64_t> period = period_of(losses, unseen)) {
    pattern.keys = {
        fmt::format("every = {}", std::clamp<std::uint64_t>(*period * own / all, 2, 1 << 22))};
    ways.insert(ways.begin(), {pattern});
  } else if (count > most_cues) {
    const double chance = static_cast<double>(count) / static_cast<double>(own + count);
    pattern.keys = {fmt::format("chance = {:.6f}", std::clamp(chance, 1e-6, 0.5))};
    ways.insert(ways.begin(), {pattern});
  }
  return ways;
}

std::vector<Cues> silences_of(const Analysis& capture, const Cast& cast) {
  // One lost ACK looks like an outage too, if the responder does not answer duplicates. To play
  // that would blame a trait on a guess.
  const auto is_silence = [](const Trigger& trigger) {
    return trigger.by_timeout || trigger.deed == Deed::outage;
  };
  return one_by_one(triggers_of(capture, cast, is_silence), cast);
}

std::vector<Cues> refusals_of(const Analysis& capture, const Cast& cast) {
  return one_by_one(
      triggers_of(capture, cast, [](const Trigger& trigger) { return trigger.deed >= Deed::rnr; }),
      cast);
}

std::vector<Cues> pauses_of(const Analysis& capture, const Cast& cast) {
  Cues cues;
  for (const analysis::Span& span : merged(capture.pauses)) {
    if (span.until <= cast.span.from || span.from > cast.span.until) continue;
    const Duration length = span.until - std::max(span.from, cast.span.from);
    cues.push_back({"Pause frames hold the link.",
                    "pause",
                    cast.flows.front(),
                    {time_key("at", cast.offset_of(span.from)),
                     time_key("length", std::clamp<Duration>(length, 100ns, 10s))}});
  }
  if (cues.empty()) return {};
  return {cues};
}

std::vector<Cues> congestion_of(const Analysis& capture, const Cast& cast) {
  const bool marked = capture.totals.ce_marked > 0;
  // A reference receiver answers a mark after this long.
  const Duration lead = marked ? 0us : 2us;
  std::vector<analysis::Span> spans;
  std::vector<std::size_t> flows;
  Cues timed;
  std::uint64_t signals = 0;
  std::uint64_t packets = 0;
  for (const std::size_t index : cast.flows) {
    const Flow& flow = capture.flows[index];
    const analysis::Signals& own = marked ? flow.marks : flow.cnps;
    if (own.count == 0) continue;
    spans.insert(spans.end(), own.spans.begin(), own.spans.end());
    flows.push_back(index);
    for (const Time time : own.times)
      timed.push_back({"A CNP, with no mark in the capture.",
                       "cnp",
                       index,
                       {time_key("at", cast.offset_of(time))}});
    signals += own.count;
    packets += flow.packets;
  }
  if (flows.empty()) return {};

  const Cue blank{
      fmt::format("The capture has {} {}.", signals, marked ? "marks" : "CNPs, though no mark"),
      "mark", flows.size() == 1 ? std::optional(flows.front()) : std::nullopt};
  Cues bursts;
  Duration covered{};
  for (const analysis::Span& span : merged(spans)) {
    bursts.push_back(blank);
    bursts.back().keys =
        window_keys(cast.offset_of(span.from - lead), cast.offset_of(span.until - lead) + 1us);
    covered += span.length();
  }
  Cue sprinkled = blank;
  sprinkled.keys = {
      fmt::format("every = {}", std::clamp<std::uint64_t>(packets / signals, 1, 1 << 22))};
  Cue forged = sprinkled;
  forged.action = "cnp";
  std::vector<Cues> ways{bursts, {sprinkled}};
  if (signals > 8 && covered / static_cast<std::int64_t>(signals) > 6us)
    std::swap(ways[0], ways[1]);
  if (!marked)
    ways.push_back(timed.size() == signals && signals <= most_cues ? timed : Cues{forged});
  return ways;
}

}  // namespace rocelab::reproduce
