#include "workflows/scenario/wiring.hpp"

#include <set>

namespace rocelab {

Wiring::Wiring(Rig& rig, const Plan& plan, std::vector<QpPair> qp_pairs,
               std::function<void(const Observation&)> listener)
    : rig_(rig),
      play_(plan.cabling.play),
      qp_pairs_(std::move(qp_pairs)),
      listener_(std::move(listener)),
      by_seat_(plan.cabling.seats.size()) {
  for (std::size_t index = 0; index < qp_pairs_.size(); ++index) {
    const auto& [stream, sender, receiver] = qp_pairs_[index];
    by_sender_[sender.qp] = index;
    by_receiver_[receiver.qp] = index;
    if (stream->sender) by_seat_[*stream->sender][sender.qp] = index;
    if (stream->receiver) by_seat_[*stream->receiver][receiver.qp] = index;
  }
  if (play_ == Play::sender || play_ == Play::receiver) {
    subscriptions_.push_back(rig.port(0).listen([this](const Record& record) {
      Observation observed = observe_at_end(play_ == Play::sender ? Role::sender : Role::receiver,
                                            std::nullopt, record);
      observed.port = &rig_.port(0);
      observed.sender_view = play_ == Play::sender || !rig_.capabilities().device_tap;
      listener_(observed);
    }));
  }
  std::set<Port*> watched;
  for (std::size_t seat = 0; seat < plan.cabling.seats.size() && play_ != Play::sender; ++seat) {
    if (const Line line = rig.line(seat);
        line.upstream != nullptr && watched.insert(line.upstream).second)
      watch_line(line);
    subscriptions_.push_back(rig.host(seat).watch(
        [this, seat, role = plan.cabling.seats[seat].role](const Record& record) {
          Observation observed = observe_at_end(role, seat, record);
          observed.sender_view = role == Role::sender;
          observed.receiver_view = role == Role::receiver;
          listener_(observed);
        }));
  }
}

std::optional<std::size_t> Wiring::find(Role end, Qpn qp) const {
  const auto& table = end == Role::sender ? by_sender_ : by_receiver_;
  const auto found = table.find(qp);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

Observation Wiring::observe_at_end(Role end, std::optional<std::size_t> seat,
                                   const Record& record) const {
  Observation observed{.record = record, .forward = record.sent() == (end == Role::sender)};
  if (!record.connection || !record.packet) return observed;
  if (!seat) {
    observed.qp = find(end, *record.connection);
  } else if (const auto found = by_seat_[*seat].find(*record.connection);
             found != by_seat_[*seat].end()) {
    observed.qp = found->second;
  }
  return observed;
}

void Wiring::watch_line(Line line) {
  const auto watch = [&](Port& port, std::optional<bool> forward) {
    subscriptions_.push_back(port.listen(
        [this, &port, forward](const Record& record) { observe_in_line(port, forward, record); }));
  };
  const bool one_port = line.upstream == line.downstream;
  watch(*line.upstream, one_port ? std::nullopt : std::optional(true));
  if (!one_port) watch(*line.downstream, false);
}

void Wiring::observe_in_line(Port& port, std::optional<bool> forward, const Record& record) const {
  if (record.sent() || !record.forwarded || !record.packet) return;
  const Packet& packet = *record.packet;
  // On a single port both directions arrive together, and the two hosts may use the same QP number.
  // A packet then counts as forward if it is a request, or if no sender has its destination QP.
  const bool is_forward =
      forward.value_or(packet.is_from_requester() || !find(Role::sender, packet.destination_qp));
  const bool is_only_view = !rig_.capabilities().device_tap;
  listener_({.record = record,
             .port = &port,
             .qp = record.bad_icrc
                       ? std::nullopt
                       : find(is_forward ? Role::receiver : Role::sender, packet.destination_qp),
             .forward = is_forward,
             .sender_view = is_only_view,
             .receiver_view = is_only_view});
}

Wiring::RuleSite Wiring::rule_site(std::size_t qp, bool forward) const {
  const auto& [stream, sender, receiver] = qp_pairs_[qp];
  if (!stream->sender) return {&rig_.port(0), forward ? Path::sent : Path::received, sender.qp};
  if (!stream->receiver) return {&rig_.port(0), forward ? Path::received : Path::sent, receiver.qp};
  const Line line = rig_.line(*stream->receiver);
  return {forward ? line.upstream : line.downstream, Path::forwarded,
          forward ? receiver.qp : sender.qp};
}

Connection Wiring::headers_for(std::size_t qp, bool forward) const {
  const auto& [stream, sender, receiver] = qp_pairs_[qp];
  Connection connection = forward ? connection_to(receiver, sender, stream->workload)
                                  : connection_to(sender, receiver, stream->workload);
  // On a single port, using a host's source MAC would make the switch learn that the host had
  // moved.
  if (Port* const port = rule_site(qp, true).port; port == rule_site(qp, false).port)
    connection.route.source_mac = port->mac();
  return connection;
}

}  // namespace rocelab
