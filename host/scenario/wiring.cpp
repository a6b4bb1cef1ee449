#include "scenario/wiring.hpp"

#include <set>

namespace rocelab {

Wiring::Wiring(Rig& rig, const Plan& plan, std::vector<Circuit> circuits,
               std::function<void(const Sighting&)> listener)
    : rig_(rig),
      play_(plan.cabling.play),
      circuits_(std::move(circuits)),
      listener_(std::move(listener)) {
  for (std::size_t index = 0; index < circuits_.size(); ++index) {
    by_sender_[circuits_[index].sender.qp] = index;
    by_receiver_[circuits_[index].receiver.qp] = index;
  }
  if (play_ == Play::sender || play_ == Play::receiver) {
    subscriptions_.push_back(rig.port(0).listen([this](const Record& record) {
      Sighting sighting = at_end(play_ == Play::sender ? Role::sender : Role::receiver, record);
      sighting.port = &rig_.port(0);
      sighting.of_sender = play_ == Play::sender || rig_.live();
      listener_(sighting);
    }));
  }
  std::set<Port*> watched;
  for (std::size_t seat = 0; seat < plan.cabling.seats.size() && play_ != Play::sender; ++seat) {
    if (const Line line = rig.line(seat);
        line.upstream != nullptr && watched.insert(line.upstream).second)
      watch_line(line);
    subscriptions_.push_back(
        rig.host(seat).watch([this, role = plan.cabling.seats[seat].role](const Record& record) {
          Sighting sighting = at_end(role, record);
          sighting.of_sender = role == Role::sender;
          sighting.of_receiver = role == Role::receiver;
          listener_(sighting);
        }));
  }
}

std::optional<std::size_t> Wiring::find(Role end, Qpn qp) const {
  const auto& table = end == Role::sender ? by_sender_ : by_receiver_;
  const auto found = table.find(qp);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

Sighting Wiring::at_end(Role end, const Record& record) const {
  return {.record = record,
          .qp = record.connection && record.packet ? find(end, *record.connection) : std::nullopt,
          .forward = record.sent() == (end == Role::sender)};
}

void Wiring::watch_line(Line line) {
  const auto watch = [&](Port& port, std::optional<bool> forward) {
    subscriptions_.push_back(port.listen(
        [this, &port, forward](const Record& record) { in_line(port, forward, record); }));
  };
  if (line.upstream == line.downstream) {
    watch(*line.upstream, std::nullopt);
  } else {
    watch(*line.upstream, true);
    watch(*line.downstream, false);
  }
}

void Wiring::in_line(Port& port, std::optional<bool> forward, const Record& record) const {
  if (record.sent() || !record.forwarded || !record.packet) return;
  const Packet& packet = *record.packet;
  // On one arm, both ways come in by one Port, and two hosts may number their QPs alike.
  const bool onward = forward.value_or(packet.asks() || !find(Role::sender, packet.destination_qp));
  const bool viewing = rig_.live();
  listener_({.record = record,
             .port = &port,
             .qp = record.bad_icrc
                       ? std::nullopt
                       : find(onward ? Role::receiver : Role::sender, packet.destination_qp),
             .forward = onward,
             .of_sender = viewing,
             .of_receiver = viewing});
}

Wiring::Passage Wiring::passage(std::size_t qp, bool forward) const {
  const auto& [stream, sender, receiver] = circuits_[qp];
  if (!stream->sender) return {&rig_.port(0), forward ? Path::sent : Path::received, sender.qp};
  if (!stream->receiver) return {&rig_.port(0), forward ? Path::received : Path::sent, receiver.qp};
  const Line line = rig_.line(*stream->receiver);
  return {forward ? line.upstream : line.downstream, Path::forwarded,
          forward ? receiver.qp : sender.qp};
}

Connection Wiring::forged(std::size_t qp, bool forward) const {
  const auto& [stream, sender, receiver] = circuits_[qp];
  Connection connection = forward ? connection_to(receiver, sender, stream->workload)
                                  : connection_to(sender, receiver, stream->workload);
  // From one arm, a host's own MAC would teach the switch that the host had moved.
  if (Port* const port = passage(qp, true).port; port == passage(qp, false).port)
    connection.route.source_mac = port->mac();
  return connection;
}

}  // namespace rocelab
