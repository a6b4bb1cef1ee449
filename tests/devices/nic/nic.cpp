#include "nic.hpp"

#include <algorithm>
#include <bit>

namespace independent_nic {
namespace {

using rocelab::design::Progress;

std::uint32_t first_qp_number(const PortSettings& settings, std::uint64_t mac) {
  constexpr std::uint32_t lowest = 0x120;
  constexpr std::uint64_t blocks = 251;
  return lowest +
         (settings.numbers_qps_by_mac ? static_cast<std::uint32_t>(mac % blocks) << 12 : 0);
}

}  // namespace

Nic::Nic(const Settings& settings, std::uint64_t seed)
    : context_(settings, seed),
      port_(static_cast<std::size_t>(settings.port.bus_bits / 8)),
      flow_control_(context_),
      pipeline_(context_),
      errata_(context_, pipeline_),
      cnp_generator_(context_),
      transmitter_(context_, port_, flow_control_) {}

std::uint64_t Nic::idle_cycles() const {
  if (port_.is_sending() || port_.is_receiving() || wake_at_ <= context_.now) return 0;
  return static_cast<std::uint64_t>((wake_at_ - context_.now - 1) / port_settings().clock_period);
}

QueuePair* Nic::find(std::uint32_t number) const {
  const std::uint32_t index = number - first_qp_number_;
  return index < pairs_.size() ? pairs_[index].get() : nullptr;
}

/// A small number that the QPs of one scope have in common.
std::uint32_t Nic::group_of(const Qp& qp, Scope scope) {
  if (scope == Scope::qp) return qp.own.number - first_qp_number_;
  if (scope == Scope::port) return 0;
  return peers_.try_emplace(qp.peer.ip, static_cast<std::uint32_t>(peers_.size())).first->second;
}

bool Nic::open(Qp& qp) {
  const PortSettings& settings = port_settings();
  if (open_qps_ >= settings.qps) return false;
  if (qp.mtu < 256 || qp.mtu > 4096 || !std::has_single_bit(qp.mtu)) return false;
  if (settings.mtu != 0 && qp.mtu != settings.mtu && settings.declines_other_mtus) return false;
  if (pairs_.empty()) first_qp_number_ = first_qp_number(settings, qp.own.mac);
  qp.own.number = first_qp_number_ + static_cast<std::uint32_t>(pairs_.size());
  qp.own.rkey = qp.own.number << 8 | 0x5a;
  // Each QP has a region of its own, which starts on a page of any size.
  qp.own.address = std::uint64_t{qp.own.number} << 36;
  pairs_.push_back(std::make_unique<QueuePair>());
  pairs_.back()->index = std::ssize(pairs_) - 1;
  pairs_.back()->attributes.receive_buffers = 1;
  ++open_qps_;
  return true;
}

void Nic::set_attributes(const Qp& qp, const QpAttributes& attributes) {
  if (QueuePair* pair = find(qp.own.number)) pair->attributes = attributes;
}

void Nic::connect(const Qp& qp) {
  QueuePair* pair = find(qp.own.number);
  if (pair == nullptr || pair->responder) return;
  const Settings& settings = context_.settings;
  pair->qp = qp;
  if (settings.port.mtu != 0) pair->qp.mtu = static_cast<std::uint32_t>(settings.port.mtu);
  const Scope scope = settings.limiter.rate_scope;
  if (scope == Scope::qp || settings.congestion.congestion_control != Algorithm::dcqcn) {
    pair->limiter = std::make_shared<Limiter>(context_);
  } else {
    std::shared_ptr<Limiter>& shared = shared_limiters_[group_of(qp, scope)];
    if (!shared) shared = std::make_shared<Limiter>(context_);
    pair->limiter = shared;
  }
  pair->cnp_group = group_of(qp, settings.cnp.cnp_scope);
  pair->responder.emplace(context_, pair->qp, pair->attributes, pipeline_);
  transmitter_.set_source_mac(qp.own.mac);
}

void Nic::start(const Qp& qp) {
  QueuePair* pair = find(qp.own.number);
  if (pair == nullptr || !pair->responder || pair->requester) return;
  pair->qp.messages = qp.messages;
  pair->qp.message_bytes = qp.message_bytes;
  pair->qp.depth = qp.depth;
  pair->requester.emplace(context_, pair->qp, pair->attributes, *pair->limiter);
  recount(*pair);
  transmitter_.schedule(*pair);
  wake_at_ = context_.now;
}

void Nic::close(const Qp& qp) {
  QueuePair* pair = find(qp.own.number);
  if (pair == nullptr) return;
  pair->requester.reset();
  recount(*pair);
  transmitter_.forget(*pair);
  pairs_[qp.own.number - first_qp_number_].reset();
  --open_qps_;
  wake_at_ = context_.now;
}

Progress Nic::progress(const Qp& qp) const {
  const QueuePair* pair = find(qp.own.number);
  if (pair == nullptr) return Progress::failed;
  if (pair->requester) return pair->requester->progress();
  return qp.is_requester ? Progress::working : Progress::done;
}

void Nic::set_paused(std::uint8_t paused) {
  flow_control_.on_mac_signal(paused);
  wake_at_ = std::min(wake_at_, flow_control_.next_event());
}

void Nic::work() {
  while (context_.events.next() <= context_.now) on_event(context_.events.pop());
  flow_control_.catch_up();
  pipeline_.drain();
  const Time transmit_at = transmitter_.run(pause_requests());
  wake_at_ = std::min({transmit_at, context_.events.next(), flow_control_.next_event(),
                       pipeline_.next_event(), errata_.next_event()});
}

void Nic::on_frame(std::span<const std::uint8_t> frame) {
  if (const auto packet = parse_packet(frame, context_.settings.responder.checks_icrc)) {
    QueuePair* pair = find(packet->destination_qp);
    if (pair != nullptr && pair->qp.own.mac == packet->destination_mac) on_packet(*pair, *packet);
  } else if (const auto quanta = parse_pause(frame)) {
    flow_control_.on_pause_frame(*quanta);
  }
}

void Nic::on_packet(QueuePair& pair, const Packet& packet) {
  if (!pair.responder) return;
  const Operation operation = describe(packet.opcode).operation;
  if (operation == Operation::cnp) {
    // One handler serves the port, and it drops the CNPs that come while it is busy.
    const CongestionSettings& settings = context_.settings.congestion;
    if (context_.now < cnp_handler_free_at_) return;
    cnp_handler_free_at_ = context_.now + settings.cnp_handler_gap;
    context_.events.push({.at = context_.now + settings.cnp_reaction,
                          .kind = Event::Kind::cnp,
                          .qp = packet.destination_qp});
    return;
  }
  if (packet.is_marked() && operation != Operation::acknowledge)
    cnp_generator_.on_marked_packet(packet.destination_qp, packet.traffic_class >> 2);
  if (operation != Operation::acknowledge && operation != Operation::response) {
    if (errata_.loses_request(packet)) return;
    pair.responder->on_request(packet);
    if (operation == Operation::read) transmitter_.schedule(pair);
    return;
  }
  if (!pair.requester) return;
  if (operation == Operation::acknowledge)
    pair.requester->on_acknowledge(packet);
  else
    pair.requester->on_read_response(packet);
  recount(pair);
  transmitter_.schedule(pair);
}

void Nic::on_event(const Event& event) {
  using enum Event::Kind;
  if (event.kind == cnp_release) {
    send_cnp(cnp_generator_.on_release_event(event));
    return;
  }
  QueuePair* pair = find(event.qp);
  if (pair == nullptr || !pair->responder) return;
  if (event.kind == answer) {
    if (const auto packet = pair->responder->answer_of(event))
      transmitter_.send_control(*pair, *packet);
  } else if (event.kind == ack_timer) {
    pair->responder->on_ack_timer_event();
  } else if (event.kind == mark) {
    if (const auto due = cnp_generator_.on_mark_event(event, pair->cnp_group)) send_cnp(*due);
  } else if (event.kind == cnp) {
    pair->limiter->on_cnp();
  } else if (pair->requester) {
    if (event.kind == recovery)
      pair->requester->on_recovery_event();
    else
      pair->requester->on_timeout_event();
    recount(*pair);
    transmitter_.schedule(*pair);
  }
}

void Nic::send_cnp(const CnpGenerator::Cnp& cnp) {
  const QueuePair* pair = find(cnp.qp);
  if (pair == nullptr) return;
  constexpr int ect0 = 2;
  Packet packet;
  packet.opcode = opcode::cnp;
  packet.traffic_class = static_cast<std::uint8_t>(cnp.dscp << 2 | ect0);
  transmitter_.send_control(*pair, packet);
}

/// Brings the port's counts up to date after a requester has changed its state.
void Nic::recount(QueuePair& pair) {
  const bool is_working = pair.requester && pair.requester->progress() == Progress::working;
  if (is_working != pair.counts_as_working) {
    pair.counts_as_working = is_working;
    transmitter_.count_working_qps(priority_of(pair.qp.traffic_class), is_working ? 1 : -1);
  }
  const bool is_recovering = pair.requester && pair.requester->is_recovering_read();
  if (is_recovering == pair.counts_as_recovering) return;
  pair.counts_as_recovering = is_recovering;
  recovering_qps_ += is_recovering ? 1 : -1;
  if (is_recovering && recovering_qps_ == context_.settings.requester.loss_stall_qps)
    stall_unharmed_qps();
}

void Nic::stall_unharmed_qps() {
  const Time stall = context_.settings.requester.loss_stall;
  if (stall == 0 || context_.now < loss_stall_ends_at_) return;
  loss_stall_ends_at_ = context_.now + stall;
  for (const auto& pair : pairs_) {
    if (!pair || pair->counts_as_recovering) continue;
    std::optional<Requester>& requester = pair->requester;
    if (requester) requester->hold_until(loss_stall_ends_at_);
  }
}

}  // namespace independent_nic
