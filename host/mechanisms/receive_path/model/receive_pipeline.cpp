#include "mechanisms/receive_path/model/receive_pipeline.hpp"

#include "engine/soft/departure.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {

std::int64_t PageCache::misses(std::uint64_t address, std::uint64_t length) {
  if (length == 0) return 0;
  std::int64_t missing = 0;
  for (std::uint64_t page = address / page_bytes; page <= (address + length - 1) / page_bytes;
       ++page) {
    if (const auto found = positions_.find(page); found != positions_.end()) {
      pages_.splice(pages_.begin(), pages_, found->second);
      continue;
    }
    ++missing;
    positions_[page] = pages_.insert(pages_.begin(), page);
    if (pages_.size() <= max_pages_) continue;
    positions_.erase(pages_.back());
    pages_.pop_back();
  }
  return missing;
}

ReceivePipeline::ReceivePipeline(Connections connections, const Faults& faults)
    : clock_(connections.clock),
      wire_(connections.wire),
      mac_(connections.mac),
      line_rate_(connections.rate),
      faults_(faults),
      cache_(faults.address_cache),
      send_pause_(std::move(connections.send_pause)),
      drain_timer_(clock_, [this] { drain(); }),
      pause_timer_(clock_, [this] { refresh_pause(); }) {
  wire_.on_arrival([this](const Arrival& arrival) { receive(arrival); });
}

void ReceivePipeline::on_rnr_nak(Duration wait) {
  if (faults_.rnr_stalls_port) busy_until_ = std::max(busy_until_, clock_.now() + wait);
}

void ReceivePipeline::receive(const Arrival& arrival) {
  const std::optional<ParsedFrame> parsed = parse_frame(arrival.frame);
  if (arrival.bad_fcs || !parsed || !parsed->packet.is_from_requester() ||
      parsed->route.destination_mac != mac_) {
    if (receiver_) receiver_(arrival);
    return;
  }
  const Bytes buffered{buffered_.count + arrival.frame.size() + ethernet::fcs};
  if (buffered > capacity) return;
  buffered_ = buffered;
  buffer_.push_back({Frame(arrival.frame.begin(), arrival.frame.end()), parsed->packet,
                     arrival.last_bit - arrival.first_bit});
  const Priorities priority = only(priority_of(parsed->packet.traffic_class));
  if (buffered_ >= xoff_threshold && (paused_priorities_ & priority) == 0) {
    paused_priorities_ |= priority;
    refresh_pause();
  }
  if (!drain_timer_.is_set()) drain();
}

void ReceivePipeline::drain() {
  const Time now = clock_.now();
  while (!buffer_.empty() && busy_until_ <= now) {
    const auto [frame, request, duration] = pop(buffer_);
    buffered_.count -= frame.size() + ethernet::fcs;
    busy_until_ = now + service_time(request, frame.size());
    if (receiver_) receiver_({frame, now - duration, now});
  }
  if (!buffer_.empty()) drain_timer_.set(busy_until_);
  if (paused_priorities_ == 0 || buffered_ > xon_threshold) return;
  send_pause_(Pause::of(std::exchange(paused_priorities_, 0), 0));
  pause_timer_.clear();
}

Duration ReceivePipeline::service_time(const Packet& request, std::size_t bytes) {
  Duration time =
      faults_.drain_rate ? faults_.drain_rate->time_of(ethernet::wire_bytes(bytes)) : Duration();
  if (faults_.migreq0_slow_path && request.migreq0) time += slow_path_time;
  const OpcodeInfo& opcode = info(request.opcode);
  if (!cache_ || !is_write(opcode.verb)) return time;
  std::uint64_t& next_address = next_addresses_[request.destination_qp];
  if (opcode.reth) next_address = request.reth.address;
  time += miss_time * cache_->misses(next_address, request.payload_bytes);
  next_address += request.payload_bytes;
  return time;
}

/// Sends the longest possible pause, and schedules a refresh for when half of it has passed.
void ReceivePipeline::refresh_pause() {
  constexpr std::uint16_t max_quanta = 0xffff;
  send_pause_(Pause::of(paused_priorities_, max_quanta));
  pause_timer_.set(clock_.now() + line_rate_.time_of(max_quanta * Pause::quantum_bytes / 2));
}

}  // namespace rocelab
