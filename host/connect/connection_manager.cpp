#include "connect/connection_manager.hpp"

#include <algorithm>
#include <random>

#include "base/error.hpp"

namespace rocelab {

using Kind = CmMessage::Kind;

// A host remembers ids, and each QP number with its adapter's GUID, for a while after a connection
// ends. The tester's QP numbers are the same in every run, so its ids and its GUID must not be.
ConnectionManager::ConnectionManager(Port& port, const Route& route, const Workload& workload,
                                     bool calls)
    : port_(port),
      route_(route),
      workload_(workload),
      calls_(calls),
      next_id_(std::random_device()() / 2 + 1),
      guid_((number_of(route.source_mac) << 16) ^ next_id_),
      port_number_(static_cast<std::uint16_t>(20'000 + next_id_ % 10'000)),
      records_(port.listen([this](const Record& record) {
        const std::optional<ParsedCm> parsed =
            record.bad_fcs ? std::nullopt : parse_cm(record.bytes);
        if (parsed && parsed->route.source == route_.destination &&
            parsed->route.destination == route_.source) {
          on_message(parsed->message);
        }
      })) {}

ConnectionManager::Terms ConnectionManager::establish(
    Launch& tool, Qpn own, std::uint8_t reads, const std::function<void(const Terms&)>& prepare) {
  const CmMessage ours{.qp = own, .starting_psn = Psn(next_id_), .reads = reads, .guid = guid_};
  return calls_ ? call(tool, ours, prepare) : listen(tool, ours, prepare);
}

ConnectionManager::Terms ConnectionManager::call(Launch& tool, CmMessage request,
                                                 const std::function<void(const Terms&)>& prepare) {
  request.port = port_number_;
  request.mtu = workload_.mtu;
  request.traffic_class = workload_.traffic_class;
  request.timeout_code = static_cast<std::uint8_t>(workload_.timeout_code);
  const auto renew = [&] {
    request.transaction = request.own_id = next_id_++;
    links_[request.own_id] = {};
  };
  renew();
  // The host rejects a request until its tool listens.
  tool.await(
      fmt::format("accept a connection through RDMA CM on {}", to_text(route_.destination)),
      [&] { return links_[request.own_id].heard.has_value(); },
      [&] {
        if (links_[request.own_id].rejected) {
          links_.erase(request.own_id);
          renew();
        }
        send(request);
      });

  Link& link = links_[request.own_id];
  const CmMessage reply = link.heard.value_or(CmMessage());
  const Terms terms{reply.qp, reply.starting_psn, request.starting_psn, request.mtu, reply.reads};
  if (prepare) prepare(terms);
  send(link.answer.emplace(
      CmMessage{Kind::ready, request.transaction, request.own_id, reply.own_id}));
  first_ = first_.value_or(request.own_id);
  return terms;
}

ConnectionManager::Terms ConnectionManager::listen(
    Launch& tool, CmMessage reply, const std::function<void(const Terms&)>& prepare) {
  tool.await(fmt::format("connect to {} through RDMA CM", to_text(route_.source)),
             [&] { return !unanswered_.empty(); });
  reply.own_id = unanswered_.front();
  unanswered_.pop_front();
  Link& link = links_[reply.own_id];
  const CmMessage request = link.heard.value_or(CmMessage());
  reply.kind = Kind::reply;
  reply.transaction = request.transaction;
  reply.peer_id = request.own_id;
  reply.reads = std::min(reply.reads, request.reads);
  const Terms terms{request.qp, request.starting_psn, reply.starting_psn, request.mtu,
                    request.reads};
  if (prepare) prepare(terms);
  link.answer = reply;
  tool.await("confirm its connection", [&] { return link.ready; }, [&] { send(reply); });
  first_ = first_.value_or(reply.own_id);
  return terms;
}

void ConnectionManager::on_message(const CmMessage& message) {
  if (message.kind == Kind::request) {
    const auto known = [&](const auto& entry) {
      return entry.second.heard && entry.second.heard->own_id == message.own_id;
    };
    if (calls_ || message.port != port_number_ || links_.size() >= Port::most_connections ||
        std::ranges::any_of(links_, known)) {
      return;
    }
    links_[unanswered_.emplace_back(next_id_++)].heard = message;
    return;
  }
  // Also for an earlier run's connection, whose end would otherwise be asked for again and again.
  if (message.kind == Kind::disconnect)
    send({Kind::disconnected, message.transaction, message.peer_id, message.own_id});

  const auto found = links_.find(message.peer_id);
  if (found == links_.end()) return;
  Link& link = found->second;
  switch (message.kind) {
    case Kind::reply:
      link.heard = message;
      if (link.answer) send(*link.answer);
      break;
    case Kind::reject: link.rejected = true; break;
    case Kind::ready: link.ready = true; break;
    default: link.ended = true;
  }
}

void ConnectionManager::disconnect() {
  for (const auto& [id, link] : links_) {
    if (link.heard && !link.ended)
      send({Kind::disconnect, id, id, link.heard->own_id, link.heard->qp});
  }
}

void ConnectionManager::send(const CmMessage& message) {
  const auto not_ecn_capable = static_cast<std::uint8_t>(workload_.traffic_class & ~ecn::congested);
  port_.send(build_cm(route_, not_ecn_capable, message), port_.clock().now());
}

}  // namespace rocelab
