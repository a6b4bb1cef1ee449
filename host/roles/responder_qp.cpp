#include "roles/responder_qp.hpp"

#include <algorithm>
#include <utility>

#include "wire/frame.hpp"

namespace rocelab {
namespace {

/// A SEND takes its buffer at its first packet, and a WRITE with immediate data at its last.
bool takes_buffer(const OpcodeInfo& opcode) {
  return is_send(opcode.verb) ? opcode.starts_message : opcode.immediate;
}

}  // namespace

ResponderQp::ResponderQp(const Connection& connection, Access access, const Tuning& tuning,
                         bool acks_duplicates)
    : service_(connection.service),
      mtu_(connection.mtu),
      access_(std::move(access)),
      buffers_(tuning.receive_buffers),
      repost_(tuning.receive_repost),
      rnr_timer_code_(tuning.rnr_timer_code),
      acks_duplicates_(acks_duplicates),
      expected_(connection.expected_psn) {}

ResponderQp::Outcome ResponderQp::take(const Record& record, const Packet& request) {
  if (failure_ || service_of(request.opcode) != service_) return {};
  if (service_ != Service::rc) return take_unreliable(record, request);

  const std::int32_t distance = request.psn.distance_from(expected_);
  if (distance < 0) return {repeat(request)};
  if (distance > 0) {
    if (std::exchange(in_gap_, true)) return {};
    return {acknowledgement(expected_, Aeth::sequence_nak)};
  }
  const std::optional<std::uint8_t> syndrome = objection(request, record.last_bit);
  in_gap_ = syndrome.has_value();
  if (!syndrome) return execute(record, request);
  if (Aeth{*syndrome}.is_fatal()) failure_ = syndrome;
  return {acknowledgement(expected_, *syndrome)};
}

/// Whatever is amiss costs the message and nothing more. A first packet sets the PSN anew.
ResponderQp::Outcome ResponderQp::take_unreliable(const Record& record, const Packet& request) {
  if (info(request.opcode).starts_message || request.psn != expected_) open_.reset();
  expected_ = request.psn;
  const bool wrong_key = service_ == Service::ud && request.deth.qkey != access_.qkey;
  if (wrong_key || objection(request, record.last_bit)) {
    open_.reset();
    return {};
  }
  return {.message = execute(record, request).message};
}

std::optional<Train> ResponderQp::repeat(const Packet& duplicate) const {
  if (duplicate.is_data() && !acks_duplicates_) return {};
  if (duplicate.is_data()) return acknowledgement(expected_ - 1, Aeth::ack);
  const bool read = duplicate.opcode == Opcode::read_request;
  const Reth& reth = duplicate.reth;
  if (read && !may_touch(reth.address, reth.rkey, reth.length)) return {};
  for (const Answered& answered : answered_) {
    const std::int32_t into = duplicate.psn.distance_from(answered.psn);
    if (into >= 0 && into + psns_of(duplicate, mtu_) <= answered.psns &&
        read != answered.original.has_value()) {
      return response(duplicate, answered);
    }
  }
  return {};
}

std::optional<std::uint8_t> ResponderQp::objection(const Packet& request, Time time) {
  const OpcodeInfo& opcode = info(request.opcode);
  if (!follows_on(request) || !is_allowed(request)) return Aeth::invalid_request;
  if (takes_buffer(opcode) && !has_buffer(time)) return Aeth::rnr_nak | rnr_timer_code_;
  if (!has_right_length(request)) return Aeth::invalid_request;
  if (opcode.reth && !may_touch(request.reth.address, request.reth.rkey, request.reth.length))
    return Aeth::access_error;
  if (opcode.atomic && request.atomic.address % 8 != 0) return Aeth::invalid_request;
  if (opcode.atomic && !may_touch(request.atomic.address, request.atomic.rkey, 8))
    return Aeth::access_error;
  return {};
}

bool ResponderQp::follows_on(const Packet& request) const {
  const OpcodeInfo& opcode = info(request.opcode);
  return open_ ? !opcode.starts_message && is_send(opcode.verb) == is_send(open_->verb)
               : opcode.starts_message;
}

bool ResponderQp::is_allowed(const Packet& request) const {
  const Verb verb = info(request.opcode).verb;
  return is_send(verb) || (is_write(verb) && access_.writes) ||
         (verb == Verb::read && access_.reads) || (is_atomic(verb) && access_.atomics);
}

bool ResponderQp::has_right_length(const Packet& request) const {
  const OpcodeInfo& opcode = info(request.opcode);
  const std::uint32_t bytes = request.payload_bytes;
  if (!request.is_data()) return bytes == 0 && Bytes{request.reth.length} <= Train::largest_message;
  if (opcode.ends_message ? bytes > mtu_ || (bytes == 0 && !opcode.starts_message) : bytes != mtu_)
    return false;
  const Bytes total{(open_ ? open_->size.count : 0) + bytes};
  if (is_send(opcode.verb)) return total <= access_.receive_size.value_or(Bytes());
  const Bytes promised{opcode.reth ? request.reth.length : target_.length};
  return opcode.ends_message ? total == promised : total < promised;
}

/// An empty message names no memory, so its key is not looked at.
bool ResponderQp::may_touch(std::uint64_t address, std::uint32_t rkey, std::uint64_t length) const {
  const std::uint64_t room = access_.length.count;
  return length == 0 || (rkey == access_.rkey && address >= access_.address && length <= room &&
                         address - access_.address <= room - length);
}

bool ResponderQp::has_buffer(Time time) {
  while (!reposts_.empty() && reposts_.front() <= time) reposts_.pop_front();
  return access_.receive_size && (!buffers_ || reposts_.size() < *buffers_);
}

ResponderQp::Outcome ResponderQp::execute(const Record& record, const Packet& request) {
  const OpcodeInfo& opcode = info(request.opcode);
  if (opcode.reth) target_ = request.reth;
  if (buffers_ && takes_buffer(opcode)) reposts_.push_back(record.last_bit + repost_);
  Message& message = open_ ? *open_ : open_.emplace(Message{.first_psn = request.psn});
  message.verb = opcode.verb;
  message.immediate = request.immediate;
  message.intact = message.intact && !record.bad_payload;
  place(record, request, message);
  message.size.count += opcode.verb == Verb::read ? request.reth.length
                        : opcode.atomic           ? 8
                                                  : request.payload_bytes;
  const std::uint32_t psns = psns_of(request, mtu_);
  expected_ = expected_ + psns;

  Outcome outcome;
  if (opcode.ends_message) {
    msn_ = (msn_ + 1) % Psn::modulus;
    outcome.message = std::exchange(open_, std::nullopt);
  }
  if (!request.is_data()) {
    const auto original = opcode.atomic ? std::optional(apply_atomic(request)) : std::nullopt;
    outcome.reply =
        response(request, answered_.emplace_back(Answered{request.psn, psns, msn_, original}));
    if (answered_.size() > access_.reads_in_flight) answered_.pop_front();
  } else if (request.ack_request) {
    outcome.reply = acknowledgement(request.psn, Aeth::ack);
  }
  return outcome;
}

void ResponderQp::place(const Record& record, const Packet& request, Message& message) {
  if (record.bytes.empty() || request.payload_bytes == 0) return;
  if (is_send(message.verb)) {
    append(message.bytes, payload_of(record.bytes));
  } else if (access_.memory) {
    const std::uint64_t offset = target_.address - access_.address + message.size.count;
    std::ranges::copy(payload_of(record.bytes), &access_.memory->at(offset));
  }
}

std::uint64_t ResponderQp::apply_atomic(const Packet& request) {
  const AtomicEth& atomic = request.atomic;
  std::uint64_t& cell = cells_[atomic.address];
  if (request.opcode == Opcode::fetch_add) return std::exchange(cell, cell + atomic.swap_or_add);
  return std::exchange(cell, cell == atomic.compare ? atomic.swap_or_add : cell);
}

Train ResponderQp::acknowledgement(Psn psn, std::uint8_t syndrome) const {
  return {.verb = Verb::acknowledge, .first_psn = psn, .aeth = {syndrome, msn_}};
}

Train ResponderQp::response(const Packet& request, const Answered& answered) const {
  Train train{.verb = answered.original ? Verb::atomic_acknowledge : Verb::read_response,
              .first_psn = request.psn,
              .message_size = {request.reth.length},
              .aeth = {Aeth::ack, answered.msn},
              .original = answered.original.value_or(0)};
  if (access_.memory && request.reth.length > 0) {
    append(train.payload,
           Octets(*access_.memory)
               .subspan(request.reth.address - access_.address, request.reth.length));
  }
  return train;
}

}  // namespace rocelab
