#include "responder.hpp"

#include <algorithm>

namespace independent_nic {
namespace {

/// It asks for a wait of 640 us, as perftest's QPs do.
constexpr std::uint8_t rnr_nak = syndrome::rnr | 12;

}  // namespace

Responder::Responder(Context& context, const Qp& qp, const QpAttributes& attributes,
                     ReceivePipeline& pipeline)
    : context_(&context),
      settings_(&context.settings.responder),
      qp_(&qp),
      attributes_(attributes),
      pipeline_(&pipeline) {}

Responder::~Responder() {
  if (saw_migreq0_) pipeline_->count_migreq0_qps(-1);
}

std::uint32_t Responder::psn_at(std::int64_t position) const {
  return qp_->peer.first_psn + static_cast<std::uint32_t>(position);
}

std::optional<std::uint64_t> Responder::write_address(const Packet& packet) const {
  const OpcodeInfo info = describe(packet.opcode);
  if (info.operation != Operation::write || packet.payload == 0) return {};
  return info.is_first ? packet.address : write_cursor_;
}

std::optional<Packet>& Responder::slot_of(std::int64_t position) {
  if (kept_.empty()) kept_.resize(static_cast<std::size_t>(settings_->reorder_window + 1));
  return kept_[static_cast<std::size_t>(position) % kept_.size()];
}

bool Responder::may_access(const Packet& packet) const {
  if (packet.length == 0) return true;
  if (packet.rkey != qp_->own.rkey || packet.address < qp_->own.address) return false;
  const std::uint64_t offset = packet.address - qp_->own.address;
  const std::uint64_t region = attributes_.region_bytes;
  return region == 0 || (offset <= region && packet.length <= region - offset);
}

void Responder::on_request(const Packet& packet) {
  if (has_failed_) return;
  if (!packet.migreq && !saw_migreq0_) {
    saw_migreq0_ = true;
    pipeline_->count_migreq0_qps(1);
  }
  const std::optional<Time> served_at = pipeline_->admit(packet, write_address(packet));
  if (!served_at) return;
  served_at_ = *served_at;
  if (ack_due_at_ < served_at_) send_ack(ack_due_at_);

  const std::int64_t position = expected_ + psn_distance(packet.psn, psn_at(expected_));
  if (position == expected_)
    on_expected(packet);
  else if (position < expected_)
    on_duplicate(packet, position);
  else
    on_out_of_order(packet, position);
}

void Responder::on_expected(const Packet& packet) {
  if (!execute(packet)) return;
  naked_at_ = never;
  bool is_ack_owed =
      packet.opcode != opcode::read_request && (packet.ack_request || settings_->acks_unasked);
  while (kept_count_ > 0) {
    std::optional<Packet>& slot = slot_of(expected_);
    if (!slot) break;
    const Packet kept = *slot;
    slot.reset();
    --kept_count_;
    if (psn_distance(kept.psn, psn_at(expected_)) != 0) break;
    if (!execute(kept)) return;
    is_ack_owed = is_ack_owed || kept.ack_request;
  }
  if (is_ack_owed) owe_ack();
  // Packets that are still kept lie past a second gap.
  if (kept_count_ > 0 && settings_->out_of_order == OutOfOrder::keep)
    send_nak(syndrome::sequence_error);
}

/// Returns false if the request is refused, which leaves the expected PSN where it was.
bool Responder::execute(const Packet& packet) {
  const OpcodeInfo info = describe(packet.opcode);
  if (info.operation == Operation::unsupported) {
    send_nak(syndrome::invalid_request);
    return false;
  }
  if (info.has_reth() && !may_access(packet)) {
    send_nak(syndrome::access_error);
    return false;
  }
  if (info.operation == Operation::read) return execute_read(packet);
  if (info.operation == Operation::send && attributes_.receive_buffers == 0) {
    send_nak(rnr_nak);
    pipeline_->stall_for_rnr();
    return false;
  }
  write_cursor_ = (info.has_reth() ? packet.address : write_cursor_) + packet.payload;
  ++expected_;
  if (info.is_last) ++msn_;
  return true;
}

bool Responder::execute_read(const Packet& packet) {
  if (std::ssize(reads_) >= settings_->read_depth) {
    if (settings_->naks_excess_reads) send_nak(syndrome::invalid_request);
    return false;
  }
  ++msn_;
  queue_read(packet, expected_);
  expected_ = reads_.back().end;
  return true;
}

void Responder::queue_read(const Packet& packet, std::int64_t position) {
  reads_.push_back({.ready_at = served_at_ + context_->with_noise(settings_->ack_delay),
                    .next = position,
                    .end = position + packet_count(packet.length, qp_->mtu),
                    .bytes_left = packet.length,
                    .msn = msn_});
}

void Responder::on_duplicate(const Packet& packet, std::int64_t position) {
  if (packet.opcode == opcode::read_request) {
    // The requester has gone back, and will repeat the later READs too.
    while (!reads_.empty() && reads_.back().end > position) reads_.pop_back();
    if (may_access(packet) && std::ssize(reads_) < settings_->read_depth)
      queue_read(packet, position);
    return;
  }
  if (settings_->duplicates == Duplicates::ignored) return;
  if (settings_->duplicates == Duplicates::requested && !packet.ack_request) return;
  owed_received_ = expected_;
  owed_msn_ = msn_;
  send_ack(served_at_);
}

void Responder::on_out_of_order(const Packet& packet, std::int64_t position) {
  const bool is_kept = settings_->out_of_order != OutOfOrder::drop &&
                       position - expected_ <= settings_->reorder_window &&
                       packet.opcode != opcode::read_request;
  if (is_kept) {
    std::optional<Packet>& slot = slot_of(position);
    if (!slot) ++kept_count_;
    slot = packet;
    if (settings_->out_of_order == OutOfOrder::accept) return;
  }
  const Time repeat = settings_->nak_repeat;
  if (naked_at_ == never || (repeat > 0 && served_at_ >= naked_at_ + repeat))
    send_nak(syndrome::sequence_error);
}

void Responder::owe_ack() {
  owed_received_ = expected_;
  owed_msn_ = msn_;
  if (++acks_owed_ >= settings_->ack_coalescing) {
    send_ack(served_at_);
  } else if (acks_owed_ == 1) {
    ack_due_at_ = served_at_ + settings_->ack_timer;
    context_->events.push(
        {.at = ack_due_at_, .kind = Event::Kind::ack_timer, .qp = qp_->own.number});
  }
}

void Responder::on_ack_timer_event() {
  if (ack_due_at_ <= context_->now) send_ack(ack_due_at_);
}

void Responder::send_ack(Time decided_at) {
  acks_owed_ = 0;
  ack_due_at_ = never;
  last_ack_at_ = std::max(last_ack_at_, decided_at + context_->with_noise(settings_->ack_delay));
  context_->events.push({.at = last_ack_at_,
                         .kind = Event::Kind::answer,
                         .qp = qp_->own.number,
                         .syndrome = syndrome::ack,
                         .msn = owed_msn_,
                         .received = owed_received_});
}

/// A NAK acknowledges all that lies before its PSN, so it replaces a coalesced ACK.
void Responder::send_nak(std::uint8_t code) {
  acks_owed_ = 0;
  ack_due_at_ = never;
  naked_at_ = served_at_;
  has_failed_ = code > syndrome::sequence_error;
  const Time at = served_at_ + context_->with_noise(settings_->nak_delay);
  context_->events.push({.at = at,
                         .kind = Event::Kind::answer,
                         .qp = qp_->own.number,
                         .syndrome = code,
                         .msn = msn_,
                         .received = expected_});
  if (code != syndrome::sequence_error) return;
  pipeline_->stall(context_->settings.receive_errata.nak_stall);
  if (context_->settings.cnp.cnp_on_loss)
    context_->events.push({.at = at,
                           .kind = Event::Kind::mark,
                           .qp = qp_->own.number,
                           .dscp = static_cast<std::uint8_t>(qp_->traffic_class >> 2)});
}

std::optional<Packet> Responder::answer_of(const Event& event) {
  if (event.received < newest_answered_) return {};
  newest_answered_ = event.received;
  const std::int64_t dscp = settings_->ack_dscp;
  Packet packet;
  packet.opcode = opcode::acknowledge;
  packet.traffic_class = dscp < 0 ? qp_->traffic_class
                                  : static_cast<std::uint8_t>(dscp << 2 | (qp_->traffic_class & 3));
  packet.psn = psn_at(event.syndrome == syndrome::ack ? event.received - 1 : event.received);
  packet.syndrome = event.syndrome;
  packet.msn = event.msn;
  return packet;
}

Packet Responder::next_response() {
  Read& read = reads_.front();
  const bool is_last = read.next + 1 == read.end;
  Packet packet;
  packet.opcode = data_opcode(Operation::response, !read.has_begun, is_last);
  packet.psn = psn_at(read.next++);
  packet.payload = std::min(read.bytes_left, qp_->mtu);
  packet.syndrome = syndrome::ack;
  packet.msn = read.msn;
  read.bytes_left -= packet.payload;
  read.has_begun = true;
  next_response_at_ = context_->now + context_->settings.receive_errata.response_gap;
  if (is_last) reads_.pop_front();
  return packet;
}

}  // namespace independent_nic
