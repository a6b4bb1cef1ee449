#include "transport/responder_qp.hpp"

#include <algorithm>
#include <utility>

#include "wire/frame.hpp"

namespace rocelab {
namespace {

/// A SEND consumes a receive buffer at its first packet, and a WRITE with immediate at its last.
bool needs_buffer(const OpcodeInfo& opcode) {
  return is_send(opcode.verb) ? opcode.starts_message : opcode.immediate;
}

}  // namespace

ResponderQp::ResponderQp(const Connection& connection, Access access, const NicBehaviour& behaviour)
    : service_(connection.service),
      mtu_(connection.mtu),
      access_(std::move(access)),
      recv_queue_(behaviour.receive_queue),
      acks_duplicates_(behaviour.acks_duplicates),
      reordering_(behaviour.reordering),
      read_depth_(behaviour.read_depth),
      expected_psn_(connection.expected_psn) {}

ResponderQp::Outcome ResponderQp::receive(const Record& record, const Packet& request) {
  if (failure_ || service_of(request.opcode) != service_) return {};
  if (service_ != Service::rc) return receive_uc_ud(record, request);

  const std::int32_t distance = request.psn.distance_from(expected_psn_);
  if (distance < 0) return {answer_duplicate(request)};
  if (distance > 0) return {receive_past_gap(record, request)};
  Outcome outcome = receive_in_order(record, request);
  if (!kept_.empty()) release_kept(outcome, record.last_bit);
  return outcome;
}

/// Only SENDs and WRITEs are kept. A READ or an atomic must wait for the requests before it.
std::optional<Train> ResponderQp::receive_past_gap(const Record& record, const Packet& request) {
  const auto distance = static_cast<std::uint32_t>(request.psn.distance_from(expected_psn_));
  const bool is_kept = request.is_data() && distance <= reordering_.window.value_or(distance);
  if (is_kept) {
    kept_.emplace(request.psn.value(), record).first->second.packet = request;
  } else if (!kept_.empty()) {
    newest_dropped_ = request.psn;
  }
  if ((is_kept && !reordering_.naks_kept_requests) || std::exchange(nak_sent_, true)) return {};
  return acknowledgement(expected_psn_, Aeth::sequence_nak);
}

void ResponderQp::release_kept(Outcome& outcome, Time now) {
  // An error leaves the gap open. A response cannot share a reply, so its requester sends again.
  if (nak_sent_) return;
  if (outcome.reply && outcome.reply->verb != Verb::acknowledge) {
    kept_.clear();
    newest_dropped_.reset();
    return;
  }
  while (auto next = kept_.extract(expected_psn_.value())) {
    Record& record = next.mapped();
    record.last_bit = now;
    Outcome later = receive_in_order(record, record.packet.value_or(Packet()));
    if (later.message) outcome.released.push_back(std::move(*later.message));
    outcome.reply = nak_sent_ ? later.reply : acknowledgement(expected_psn_ - 1, Aeth::ack);
    if (nak_sent_) return;
  }
  if (newest_dropped_ && newest_dropped_->distance_from(expected_psn_) < 0) newest_dropped_.reset();
  // The next gap is known already, so it is reported at once. Its NAK also acknowledges.
  nak_sent_ = newest_dropped_ || (!kept_.empty() && reordering_.naks_kept_requests);
  if (nak_sent_) outcome.reply = acknowledgement(expected_psn_, Aeth::sequence_nak);
  if (kept_.empty()) newest_dropped_.reset();
}

void ResponderQp::on_response_sent(Psn psn) {
  if (!reads_being_served_.empty() && reads_being_served_.front() == psn)
    reads_being_served_.pop_front();
}

ResponderQp::Outcome ResponderQp::receive_in_order(const Record& record, const Packet& request) {
  const std::optional<std::uint8_t> syndrome = find_error(request, record.last_bit);
  nak_sent_ = syndrome.has_value();
  if (!syndrome) return execute(record, request);
  if (Aeth{*syndrome}.is_fatal()) failure_ = syndrome;
  return {acknowledgement(expected_psn_, *syndrome)};
}

/// On UC and UD, any error drops the current message and nothing else. The first packet of a
/// message resynchronises the expected PSN.
ResponderQp::Outcome ResponderQp::receive_uc_ud(const Record& record, const Packet& request) {
  if (info(request.opcode).starts_message || request.psn != expected_psn_) partial_.reset();
  expected_psn_ = request.psn;
  const bool wrong_key = service_ == Service::ud && request.deth.qkey != access_.qkey;
  if (wrong_key || find_error(request, record.last_bit)) {
    partial_.reset();
    return {};
  }
  return {.message = execute(record, request).message};
}

std::optional<Train> ResponderQp::answer_duplicate(const Packet& duplicate) const {
  if (duplicate.is_data() && !acks_duplicates_) return {};
  if (duplicate.is_data()) return acknowledgement(expected_psn_ - 1, Aeth::ack);
  const bool read = duplicate.opcode == Opcode::read_request;
  const Reth& reth = duplicate.reth;
  if (read && !in_region(reth.address, reth.rkey, reth.length)) return {};
  for (const SavedResponse& saved : saved_responses_) {
    const std::int32_t offset = duplicate.psn.distance_from(saved.psn);
    // The duplicate must lie within a saved request of its own kind. Only an atomic has `original`.
    if (offset >= 0 && offset + psns_of(duplicate, mtu_) <= saved.psns &&
        read != saved.original.has_value()) {
      return response(duplicate, saved);
    }
  }
  return {};
}

std::optional<std::uint8_t> ResponderQp::find_error(const Packet& request, Time time) {
  const OpcodeInfo& opcode = info(request.opcode);
  if (!is_opcode_in_order(request) || !is_allowed(request)) return Aeth::invalid_request;
  if (needs_buffer(opcode) && !has_buffer(time)) return Aeth::rnr_nak | recv_queue_.rnr_timer_code;
  if (opcode.verb == Verb::read && reads_being_served_.size() == read_depth_)
    return Aeth::invalid_request;
  if (!has_right_length(request)) return Aeth::invalid_request;
  if (opcode.reth && !in_region(request.reth.address, request.reth.rkey, request.reth.length))
    return Aeth::access_error;
  if (opcode.atomic && request.atomic.address % 8 != 0) return Aeth::invalid_request;
  if (opcode.atomic && !in_region(request.atomic.address, request.atomic.rkey, 8))
    return Aeth::access_error;
  return {};
}

bool ResponderQp::is_opcode_in_order(const Packet& request) const {
  const OpcodeInfo& opcode = info(request.opcode);
  return partial_ ? !opcode.starts_message && is_send(opcode.verb) == is_send(partial_->verb)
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
  // Every packet but the last carries a full MTU. Only a single-packet message may be empty.
  if (opcode.ends_message ? bytes > mtu_ || (bytes == 0 && !opcode.starts_message) : bytes != mtu_)
    return false;
  const Bytes total{(partial_ ? partial_->size.count : 0) + bytes};
  if (is_send(opcode.verb)) return total <= access_.receive_size.value_or(Bytes());
  const Bytes dma_length{opcode.reth ? request.reth.length : last_reth_.length};
  return opcode.ends_message ? total == dma_length : total < dma_length;
}

/// A zero-length message accesses no memory, so its R_Key is not checked.
bool ResponderQp::in_region(std::uint64_t address, std::uint32_t rkey, std::uint64_t length) const {
  const std::uint64_t size = access_.length.count;
  return length == 0 || (rkey == access_.rkey && address >= access_.address && length <= size &&
                         address - access_.address <= size - length);
}

bool ResponderQp::has_buffer(Time time) {
  while (!reposts_.empty() && reposts_.front() <= time) reposts_.pop_front();
  return access_.receive_size && (!recv_queue_.buffers || reposts_.size() < *recv_queue_.buffers);
}

ResponderQp::Outcome ResponderQp::execute(const Record& record, const Packet& request) {
  const OpcodeInfo& opcode = info(request.opcode);
  if (opcode.reth) last_reth_ = request.reth;
  if (recv_queue_.buffers && needs_buffer(opcode))
    reposts_.push_back(record.last_bit + recv_queue_.repost_time);
  Message& message = partial_ ? *partial_ : partial_.emplace(Message{.first_psn = request.psn});
  message.verb = opcode.verb;
  message.immediate = request.immediate;
  message.intact = message.intact && !record.bad_payload;
  store_payload(record, request, message);
  message.size.count += opcode.verb == Verb::read ? request.reth.length
                        : opcode.atomic           ? 8
                                                  : request.payload_bytes;
  const std::uint32_t psns = psns_of(request, mtu_);
  expected_psn_ = expected_psn_ + psns;
  if (read_depth_ && opcode.verb == Verb::read) reads_being_served_.push_back(expected_psn_ - 1);

  Outcome outcome;
  if (opcode.ends_message) {
    msn_ = (msn_ + 1) % Psn::modulus;
    outcome.message = std::exchange(partial_, std::nullopt);
  }
  if (!request.is_data()) {
    const auto original = opcode.atomic ? std::optional(apply_atomic(request)) : std::nullopt;
    outcome.reply = response(
        request, saved_responses_.emplace_back(SavedResponse{request.psn, psns, msn_, original}));
    if (saved_responses_.size() > access_.reads_in_flight) saved_responses_.pop_front();
  } else if (request.ack_request) {
    outcome.reply = acknowledgement(request.psn, Aeth::ack);
  }
  return outcome;
}

void ResponderQp::store_payload(const Record& record, const Packet& request, Message& message) {
  if (record.bytes.empty() || request.payload_bytes == 0) return;
  if (is_send(message.verb)) {
    append(message.bytes, payload_of(record.bytes));
  } else if (access_.memory) {
    const std::uint64_t offset = last_reth_.address - access_.address + message.size.count;
    std::ranges::copy(payload_of(record.bytes), &access_.memory->at(offset));
  }
}

std::uint64_t ResponderQp::apply_atomic(const Packet& request) {
  const AtomicEth& atomic = request.atomic;
  std::uint64_t& word = atomic_words_[atomic.address];
  if (request.opcode == Opcode::fetch_add) return std::exchange(word, word + atomic.swap_or_add);
  return std::exchange(word, word == atomic.compare ? atomic.swap_or_add : word);
}

Train ResponderQp::acknowledgement(Psn psn, std::uint8_t syndrome) const {
  return {.verb = Verb::acknowledge, .first_psn = psn, .aeth = {syndrome, msn_}};
}

Train ResponderQp::response(const Packet& request, const SavedResponse& saved) const {
  Train train{.verb = saved.original ? Verb::atomic_acknowledge : Verb::read_response,
              .first_psn = request.psn,
              .message_size = {request.reth.length},
              .aeth = {Aeth::ack, saved.msn},
              .original = saved.original.value_or(0)};
  if (access_.memory && request.reth.length > 0) {
    append(train.payload,
           Octets(*access_.memory)
               .subspan(request.reth.address - access_.address, request.reth.length));
  }
  return train;
}

}  // namespace rocelab
