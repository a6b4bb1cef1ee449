#include "sim/network_switch.hpp"

#include "port/soft/departure.hpp"
#include "sim/cross_traffic.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab::sim {

class NetworkSwitch::SwitchPort {
 public:
  SwitchPort(NetworkSwitch& owner, Cable::End& end)
      : owner_(owner), terms_(owner.terms_), end_(end), link_(end), timer_(owner.world_, [this] {
          work();
        }) {
    link_.on_arrival([this](const Arrival& arrival) { owner_.receive(*this, arrival); });
    if (owner.load_ > 0) {
      others_.emplace(owner.world_, end.rate(), owner.load_, owner.random_.fork(),
                      [this](Frame frame) { admit(std::move(frame), nullptr); });
    }
  }

  void obey(const Pause& pause) {
    for (Priority priority = 0; priority < priority_count; ++priority) {
      if ((pause.priorities & only(priority)) == 0) continue;
      Lane& lane = lanes_[2 * priority + 1];
      if (lane.paused_until < now()) lane.paused_since = now();
      lane.paused_until =
          now() + end_.rate().time_of(pause.quanta[priority] * Pause::quantum_bytes);
    }
    wake();
  }

  void enqueue(Frame frame, SwitchPort& ingress) {
    if (others_) others_->wake();
    admit(std::move(frame), &ingress);
  }

 private:
  /// Other hosts' frames come in by no port, and have the queue's own limit.
  void admit(Frame frame, SwitchPort* ingress) {
    const std::uint8_t traffic_class = traffic_class_of(frame).value_or(0);
    const std::size_t index =
        2 * priority_of(traffic_class) + (terms_.lossless.has(traffic_class >> 2) ? 1 : 0);
    Lane& lane = lanes_[index];
    const std::uint64_t bytes = frame.size() + ethernet::fcs;
    const std::uint64_t held = ingress != nullptr ? ingress->lanes_[index].held : lane.depth;
    if (in_storm(lane) || held + bytes > terms_.capacity.count) {
      owner_.counts_.dropped += ingress != nullptr ? 1 : 0;
      if (ingress == nullptr || in_storm(lane)) return;
      // A frame with no room has crossed the threshold too, however little headroom there is.
      ingress->set_pausing(index, true);
      owner_.counts_.lossless_dropped += index % 2;
      return;
    }
    if (terms_.marking && terms_.marking->at_enqueue) mark(frame, lane.depth);
    lane.depth += bytes;
    owner_.counts_.deepest = std::max(owner_.counts_.deepest, Bytes{lane.depth});
    lane.queue.push_back({.frame = std::move(frame), .ingress = ingress});
    if (ingress != nullptr) ingress->hold(index, static_cast<std::int64_t>(bytes));
    wake();
  }

  /// Each priority has a lossy one, and then a lossless one.
  struct Lane {
    /// As the way out.
    std::deque<Transfer> queue;
    std::uint64_t depth = 0;
    Time paused_since;
    Time paused_until;
    /// As the way in; and when the sender is next to be told to pause or to resume.
    std::uint64_t held = 0;
    bool pausing = false;
    Time tell = end_of_time;
  };
  static constexpr std::size_t lanes = 2 * priority_count;
  static constexpr std::size_t first_urgent = 12;

  Time now() const { return owner_.world_.now(); }

  bool in_storm(const Lane& lane) const {
    return terms_.watchdog && lane.paused_until > now() &&
           now() - lane.paused_since >= *terms_.watchdog;
  }

  void mark(Frame& frame, std::uint64_t depth) {
    if (!terms_.marking || (traffic_class_of(frame).value_or(0) & ecn::congested) == 0 ||
        !terms_.marking->marks(Bytes{depth}, owner_.random_)) {
      return;
    }
    mark_congested(frame);
    ++owner_.counts_.marked;
  }

  void hold(std::size_t index, std::int64_t bytes) {
    Lane& lane = lanes_[index];
    lane.held += bytes;
    if (!terms_.pausing) return;
    set_pausing(index, lane.pausing ? lane.held > terms_.pausing->xon.count
                                    : lane.held >= terms_.pausing->xoff.count);
  }

  void set_pausing(std::size_t index, bool pausing) {
    Lane& lane = lanes_[index];
    if (!terms_.pausing || index % 2 == 0 || std::exchange(lane.pausing, pausing) == pausing)
      return;
    lane.tell = now();
    wake();
  }

  Frame dequeue(std::size_t index) {
    Lane& lane = lanes_[index];
    Transfer transfer = pop(lane.queue);
    const std::uint64_t bytes = transfer.frame.size() + ethernet::fcs;
    lane.depth -= bytes;
    if (transfer.ingress != nullptr)
      transfer.ingress->hold(index, -static_cast<std::int64_t>(bytes));
    return std::move(transfer.frame);
  }

  void wake() {
    Time next = end_of_time;
    for (const Lane& lane : lanes_) {
      next = std::min(next, lane.tell);
      if (lane.queue.empty()) continue;
      next = std::min(next, lane.paused_until);
      if (terms_.watchdog) next = std::min(next, lane.paused_since + *terms_.watchdog);
    }
    next == end_of_time ? timer_.clear() : timer_.set(std::max({next, end_.free_at(), now()}));
  }

  void work() {
    for (std::size_t index = 1; index < lanes; index += 2) {
      for (; !lanes_[index].queue.empty() && in_storm(lanes_[index]); ++owner_.counts_.dropped)
        dequeue(index);
    }
    if (!send_pause()) send_frame();
    wake();
  }

  bool send_pause() {
    for (std::size_t index = 1; terms_.pausing && index < lanes; index += 2) {
      Lane& lane = lanes_[index];
      if (lane.tell > now()) continue;
      lane.tell = lane.pausing ? now() + terms_.pausing->refresh(end_.rate()) : end_of_time;
      owner_.counts_.pauses += lane.pausing ? 1 : 0;
      constexpr Mac own{0x0200'0000'00fd};
      link_.transmit(build_pause(own, Pause::of(only(static_cast<Priority>(index / 2)),
                                                lane.pausing ? terms_.pausing->quanta : 0)));
      return true;
    }
    return false;
  }

  void send_frame() {
    for (std::size_t step = 0; step < lanes; ++step) {
      const std::size_t urgent = lanes - first_urgent;
      const std::size_t index =
          step < urgent ? lanes - 1 - step : (turn_ + step - urgent) % first_urgent;
      const Lane& lane = lanes_[index];
      if (lane.queue.empty() || lane.paused_until > now()) continue;
      if (index < first_urgent) turn_ = index + 1;
      const std::uint64_t depth = lane.depth;
      Frame frame = dequeue(index);
      if (terms_.marking && !terms_.marking->at_enqueue) mark(frame, depth);
      link_.transmit(std::move(frame));
      return;
    }
  }

  NetworkSwitch& owner_;
  const SwitchTerms& terms_;
  Cable::End& end_;
  CableLink link_;
  Timer timer_;
  std::array<Lane, lanes> lanes_;
  std::size_t turn_ = 0;
  std::optional<CrossTraffic> others_;
};

NetworkSwitch::NetworkSwitch(World& world, const DeviceModel& model, Random random)
    : world_(world),
      terms_(model.personality),
      load_(model.load),
      random_(random),
      jitter_(model.jitter, random_.fork()),
      timer_(world, [this] { cross(); }) {
  if (model.hang_after) hangs_at_ = Time(*model.hang_after);
}

NetworkSwitch::~NetworkSwitch() = default;

void NetworkSwitch::plug(Cable::End& end, const std::vector<Mac>& behind) {
  SwitchPort* const port = ports_.emplace_back(std::make_unique<SwitchPort>(*this, end)).get();
  for (const Mac mac : behind) learnt_[mac] = port;
  end.silence_from(hangs_at_);
}

void NetworkSwitch::receive(SwitchPort& ingress, const Arrival& arrival) {
  const Octets frame = arrival.frame;
  if (arrival.bad_fcs || frame.size() < ethernet::shortest || !terms_.latency) return;
  if (const std::optional<Pause> pause = parse_pause(frame)) ingress.obey(*pause);
  if (is_mac_control(frame)) return;
  learnt_[Mac{big_endian(frame.subspan(6, 6))}] = &ingress;
  crossing_.push_back({arrival.last_bit + jitter_.on(*terms_.latency),
                       Frame(frame.begin(), frame.end()), &ingress});
  if (!timer_.is_set()) timer_.set(head_time(crossing_));
}

void NetworkSwitch::cross() {
  while (head_time(crossing_) <= world_.now()) {
    auto [at, frame, ingress] = pop(crossing_);
    const auto known = learnt_.find(Mac{big_endian(Octets(frame).first(6))});
    if (known != learnt_.end()) {
      if (known->second != ingress) known->second->enqueue(std::move(frame), *ingress);
      continue;
    }
    for (const std::unique_ptr<SwitchPort>& port : ports_) {
      if (port.get() != ingress) port->enqueue(frame, *ingress);
    }
  }
  if (!crossing_.empty()) timer_.set(head_time(crossing_));
}

}  // namespace rocelab::sim
