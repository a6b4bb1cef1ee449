#include "probes/receiver_strain.hpp"

#include <map>

#include <fmt/core.h>

#include "probes/experiments.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {

void require_leave_to_strain(const Rig& rig) {
  if (rig.through_os()) {
    throw OutOfReach(
        "through a Linux interface, the tester is too slow and uneven to show a receiver falling "
        "behind; use a card");
  }
  if (!rig.hears_pauses())
    throw OutOfReach("the tester's NIC keeps pause frames to itself; use a card");
  if (!rig.network().may_stall) {
    throw OutOfReach(
        "the experiment can make a real port pause; if that is safe, add allow_stalls = true to "
        "the bench's [tester]");
  }
}

void require_dense_volleys(const ReceiverLink& link) {
  const Rate least = std::min(gbps(10), link.rig().port(0).rate());
  if (link.top_rate() >= least) return;
  throw OutOfReach(
      fmt::format("it kept up, but at no more than the tester.max_rate of {}; allow {}",
                  to_text(link.top_rate()), to_text(least)));
}

Sample lag_of(const Seen& request, const Seen& ack) {
  const Duration lag = ack.first_bit - request.last_bit;
  return {lag, lag, {evidence_of(request), evidence_of(ack)}};
}

void Volley::add(std::size_t qp, std::uint64_t offset, bool migreq0) {
  packets_.emplace_back(qp, link_.new_packet(qp, offset)).second.migreq0 = migreq0;
}

std::optional<Sample> Volley::fire() {
  Rig& rig = link_.rig();
  Port& port = rig.port(0);
  std::map<std::size_t, Packet*> lasts;
  for (auto& [qp, packet] : packets_) lasts[qp] = &packet;
  for (const auto& [qp, packet] : lasts) packet->ack_request = true;

  link_.rest();
  std::size_t sent = 0;
  Seen last{.packet = packets_.back().second};
  const Subscription departures = port.listen([&](const Record& record) {
    if (!record.sent() || record.packet || ++sent != packets_.size()) return;
    last.first_bit = record.first_bit;
    last.last_bit = record.last_bit;
  });
  Time at = port.earliest(3 * packets_.size());
  for (const auto& [qp, packet] : packets_) {
    Frame frame = build_frame(link_.connection(qp).route, packet);
    const Duration gap = link_.top_rate().time_of(ethernet::wire_bytes(frame.size()));
    port.send(std::move(frame), at);
    at += std::max<Duration>(gap, 25ns);
  }
  if (!rig.await([&] { return sent >= packets_.size(); }, at - port.clock().now() + longest_answer))
    throw Unmeasurable("the tester could not send its packets");

  std::optional<Seen> latest;
  bool whole = true;
  for (const auto& [qp, packet] : lasts) {
    const std::optional<Seen> ack = link_.await_ack(qp);
    if (!ack) link_.catch_up(qp);
    whole = whole && ack;
    if (ack && (!latest || ack->first_bit > latest->first_bit)) latest = ack;
  }
  return whole && latest ? std::optional(lag_of(last, *latest)) : std::nullopt;
}

Measurement lags_more(ReceiverLink& link, Duration margin,
                      const std::function<std::optional<Sample>(bool suspect)>& trial) {
  constexpr std::size_t most = 384;
  std::vector<Sample> suspects;
  std::vector<Sample> controls;
  for (std::size_t wanted = 12; wanted <= most; wanted *= 2) {
    while (suspects.size() < wanted) {
      for (const bool suspect : {true, false}) {
        std::optional<Sample> lag = link.despite_loss([&] { return trial(suspect); });
        if (!lag) link.give_up_on_loss();
        (suspect ? suspects : controls).push_back(std::move(*lag));
      }
    }
    Measurement suspect = median_of(suspects);
    const Measurement control = median_of(controls);
    const auto excess = [](const Value& of, const Value& over) {
      return std::get<Duration>(of) - std::get<Duration>(over);
    };
    const bool lags = excess(suspect.interval.low, control.interval.high) > margin;
    if (!lags && excess(suspect.interval.high, control.interval.low) >= 2 * margin) continue;
    std::ranges::copy(control.evidence, std::back_inserter(suspect.evidence));
    return Measurement::exactly(Flag{lags}, suspect.evidence);
  }
  throw Unmeasurable(
      fmt::format("the ACKs' times vary too much to show a difference of {}", to_text(margin)),
      link.rig().network().in_place ? Absence::unreachable : Absence::invalid);
}

}  // namespace rocelab
