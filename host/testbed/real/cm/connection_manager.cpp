#include "testbed/real/cm/connection_manager.hpp"

#include <algorithm>
#include <random>

#include "common/error.hpp"

namespace rocelab {

using Kind = CmMessage::Kind;

// For a while after a connection ends, a host remembers the peer's communication ID, and the peer's
// pair of QP number and adapter GUID. The tester's QP numbers are the same in every run, so each
// run picks its IDs and its GUID at random.
ConnectionManager::ConnectionManager(Port& port, const Route& route, const Workload& workload,
                                     bool is_active_side)
    : port_(port),
      route_(route),
      workload_(workload),
      is_active_side_(is_active_side),
      next_id_(std::random_device()() / 2 + 1),
      guid_((number_of(route.source_mac) << 16) ^ next_id_),
      port_number_(static_cast<std::uint16_t>(20'000 + next_id_ % 10'000)),
      subscription_(port.listen([this](const Record& record) {
        const std::optional<ParsedCm> parsed =
            record.bad_fcs ? std::nullopt : parse_cm(record.bytes);
        if (parsed && parsed->route.source == route_.destination &&
            parsed->route.destination == route_.source) {
          on_message(parsed->message);
        }
      })) {}

ConnectionManager::Parameters ConnectionManager::establish(Launch& tool, Qpn own,
                                                           std::uint8_t reads,
                                                           const Prepare& prepare) {
  const CmMessage offer{.qp = own, .starting_psn = Psn(next_id_), .reads = reads, .guid = guid_};
  return is_active_side_ ? connect(tool, offer, prepare) : listen(tool, offer, prepare);
}

ConnectionManager::Parameters ConnectionManager::connect(Launch& tool, CmMessage request,
                                                         const Prepare& prepare) {
  request.port = port_number_;
  request.mtu = workload_.mtu;
  request.traffic_class = workload_.traffic_class;
  request.timeout_code = static_cast<std::uint8_t>(workload_.timeout_code);
  const auto start_new_attempt = [&] {
    request.transaction = request.own_id = next_id_++;
    connections_[request.own_id] = {};
  };
  start_new_attempt();
  // The host rejects a request until its tool listens.
  tool.await(
      fmt::format("accept a connection through RDMA CM on {}", to_text(route_.destination)),
      [&] { return connections_[request.own_id].received.has_value(); },
      [&] {
        if (connections_[request.own_id].rejected) {
          connections_.erase(request.own_id);
          start_new_attempt();
        }
        send(request);
      });

  CmConnection& connection = connections_[request.own_id];
  const CmMessage reply = connection.received.value_or(CmMessage());
  const Parameters agreed{reply.qp, reply.starting_psn, request.starting_psn, request.mtu};
  if (prepare) prepare(agreed);
  send(connection.answer.emplace(
      CmMessage{Kind::ready, request.transaction, request.own_id, reply.own_id}));
  first_connection_id_ = first_connection_id_.value_or(request.own_id);
  return agreed;
}

ConnectionManager::Parameters ConnectionManager::listen(Launch& tool, CmMessage reply,
                                                        const Prepare& prepare) {
  tool.await(fmt::format("connect to {} through RDMA CM", to_text(route_.source)),
             [&] { return !unanswered_ids_.empty(); });
  reply.own_id = unanswered_ids_.front();
  unanswered_ids_.pop_front();
  CmConnection& connection = connections_[reply.own_id];
  const CmMessage request = connection.received.value_or(CmMessage());
  reply.kind = Kind::reply;
  reply.transaction = request.transaction;
  reply.peer_id = request.own_id;
  reply.reads = std::min(reply.reads, request.reads);
  const Parameters agreed{request.qp, request.starting_psn, reply.starting_psn, request.mtu};
  if (prepare) prepare(agreed);
  connection.answer = reply;
  tool.await("confirm its connection", [&] { return connection.ready; }, [&] { send(reply); });
  first_connection_id_ = first_connection_id_.value_or(reply.own_id);
  return agreed;
}

void ConnectionManager::on_message(const CmMessage& message) {
  if (message.kind == Kind::request) {
    const auto is_duplicate = [&](const auto& entry) {
      return entry.second.received && entry.second.received->own_id == message.own_id;
    };
    if (is_active_side_ || message.port != port_number_ ||
        connections_.size() >= Port::max_connections ||
        std::ranges::any_of(connections_, is_duplicate)) {
      return;
    }
    connections_[unanswered_ids_.emplace_back(next_id_++)].received = message;
    return;
  }
  // Also answer for an earlier run's connection, or the host would keep retransmitting its DREQ.
  if (message.kind == Kind::disconnect)
    send({Kind::disconnected, message.transaction, message.peer_id, message.own_id});

  const auto found = connections_.find(message.peer_id);
  if (found == connections_.end()) return;
  CmConnection& connection = found->second;
  switch (message.kind) {
    case Kind::reply:
      connection.received = message;
      if (connection.answer) send(*connection.answer);
      break;
    case Kind::reject: connection.rejected = true; break;
    case Kind::ready: connection.ready = true; break;
    default: connection.ended = true;
  }
}

void ConnectionManager::disconnect() {
  for (const auto& [id, connection] : connections_) {
    if (connection.received && !connection.ended)
      send({Kind::disconnect, id, id, connection.received->own_id, connection.received->qp});
  }
}

void ConnectionManager::send(const CmMessage& message) {
  const auto not_ecn_capable = static_cast<std::uint8_t>(workload_.traffic_class & ~ecn::congested);
  port_.send(build_cm(route_, not_ecn_capable, message), port_.clock().now());
}

}  // namespace rocelab
