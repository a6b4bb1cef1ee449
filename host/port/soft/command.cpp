#include "port/soft/command.hpp"

#include "port/contract.hpp"

namespace rocelab {

void CommandPort::apply_connection(Qpn qp, const std::optional<Connection>& connection) {
  submit(command::Connect{qp, connection});
}

void CommandPort::apply_settings() { submit(command::Settings{reflexes(), recording()}); }

void CommandPort::apply_rule(std::size_t /*index*/, const Rule& rule, std::size_t /*stored*/) {
  submit(rule);
}

void CommandPort::apply_no_rules() { submit(command::NoRules{}); }

std::vector<std::pair<Stencil, Packet>> CommandPort::stencils_for(const Train& train,
                                                                  const TrainShape& shape) {
  const bool is_data = is_write(train.verb) || is_send(train.verb);
  if (!setup().blank_payloads || !is_data || !train.payload.empty()) return {};
  const Connection& terms = connection(train.connection);
  const std::uint32_t last = shape.packets_per_message() - 1;
  std::vector<std::pair<Stencil, Packet>> stencils;
  for (const std::uint32_t position : {0U, std::min(1U, last), last}) {
    Packet packet = shape.packet(train, position);
    packet.destination_qp = terms.peer_qp;
    packet.traffic_class = terms.traffic_class;
    stencils.emplace_back(Stencil(terms.route, packet, patches_), packet);
  }
  return stencils;
}

void CommandPort::apply_train(TrainId id, const Running& running) {
  const auto& [train, shape, stored] = running;
  submit(command::Start{id, train, shape, stencils_for(train, shape)});
}

void CommandPort::apply_change(const TrainChange& change, const Running& /*running*/) {
  submit(change);
}

void CommandPort::apply_raw(RawFrames frames) { submit(std::move(frames)); }

void CommandPort::apply_forwarding(Port* egress, const Forwarding& forwarding) {
  auto* const other = dynamic_cast<CommandPort*>(egress);
  contract::require(egress == nullptr || (other != nullptr && shares_thread_with(*other)),
                    "both Ports must be of one engine");
  submit(command::Forward{other != nullptr ? &other->engine() : nullptr, forwarding});
}

}  // namespace rocelab
