#include "sim/receive_pipeline.hpp"

#include "port/soft/departure.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab::sim {

std::int64_t PageCache::misses(std::uint64_t address, std::uint64_t length) {
  if (length == 0) return 0;
  std::int64_t missing = 0;
  for (std::uint64_t page = address / page_bytes; page <= (address + length - 1) / page_bytes;
       ++page) {
    if (const auto place = places_.find(page); place != places_.end()) {
      pages_.splice(pages_.begin(), pages_, place->second);
      continue;
    }
    ++missing;
    places_[page] = pages_.insert(pages_.begin(), page);
    if (pages_.size() <= capacity_) continue;
    places_.erase(pages_.back());
    pages_.pop_back();
  }
  return missing;
}

bool ReceivePipeline::is_needed(const Personality& personality) {
  using enum Trait;
  return personality.get<Rate>(receiver_drain_rate) ||
         personality.get<Bytes>(receiver_address_cache) ||
         personality.at<Flag>(receiver_rnr_stalls_port).set ||
         personality.at<Flag>(receiver_migreq0_slow_path).set;
}

ReceivePipeline::ReceivePipeline(Scheduler& clock, Link& wire, Mac mac, Rate rate,
                                 const Personality& personality,
                                 std::function<void(const Pause&)> send_pause)
    : clock_(clock),
      wire_(wire),
      mac_(mac),
      rate_(rate),
      drain_rate_(personality.get<Rate>(Trait::receiver_drain_rate)),
      cache_(personality.get<Bytes>(Trait::receiver_address_cache)),
      slow_path_(personality.at<Flag>(Trait::receiver_migreq0_slow_path).set),
      send_pause_(std::move(send_pause)),
      next_(clock, [this] { drain(); }),
      renewal_(clock, [this] { keep_paused(); }) {
  wire_.on_arrival([this](const Arrival& arrival) { receive(arrival); });
}

void ReceivePipeline::stall(Duration span) {
  busy_until_ = std::max(busy_until_, clock_.now() + span);
}

void ReceivePipeline::receive(const Arrival& arrival) {
  const std::optional<ParsedFrame> parsed = parse_frame(arrival.frame);
  if (arrival.bad_fcs || !parsed || !parsed->packet.asks() ||
      parsed->route.destination_mac != mac_) {
    if (receiver_) receiver_(arrival);
    return;
  }
  const Bytes held{held_.count + arrival.frame.size() + ethernet::fcs};
  if (held > capacity) return;
  held_ = held;
  buffer_.push_back({Frame(arrival.frame.begin(), arrival.frame.end()), parsed->packet,
                     arrival.last_bit - arrival.first_bit});
  const Priorities priority = only(priority_of(parsed->packet.traffic_class));
  if (held_ >= pause_at && (paused_ & priority) == 0) {
    paused_ |= priority;
    keep_paused();
  }
  if (!next_.is_set()) drain();
}

void ReceivePipeline::drain() {
  const Time now = clock_.now();
  while (!buffer_.empty() && busy_until_ <= now) {
    const auto [frame, request, length] = pop(buffer_);
    held_.count -= frame.size() + ethernet::fcs;
    busy_until_ = now + work_for(request, frame.size());
    if (receiver_) receiver_({frame, now - length, now});
  }
  if (!buffer_.empty()) next_.set(busy_until_);
  if (paused_ == 0 || held_ > resume_at) return;
  send_pause_(Pause::of(std::exchange(paused_, 0), 0));
  renewal_.clear();
}

Duration ReceivePipeline::work_for(const Packet& request, std::size_t length) {
  Duration work = drain_rate_ ? drain_rate_->time_of(ethernet::wire_bytes(length)) : Duration();
  if (slow_path_ && request.migreq0) work += slow_path_time;
  const OpcodeInfo& opcode = info(request.opcode);
  if (!cache_ || !is_write(opcode.verb)) return work;
  std::uint64_t& target = targets_[request.destination_qp];
  if (opcode.reth) target = request.reth.address;
  work += miss_time * cache_->misses(target, request.payload_bytes);
  target += request.payload_bytes;
  return work;
}

void ReceivePipeline::keep_paused() {
  constexpr std::uint16_t longest = 0xffff;
  send_pause_(Pause::of(paused_, longest));
  renewal_.set(clock_.now() + rate_.time_of(longest * Pause::quantum_bytes / 2));
}

}  // namespace rocelab::sim
