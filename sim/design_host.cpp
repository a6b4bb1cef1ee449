#include "sim/design_host.hpp"

#include <algorithm>
#include <map>

#include "common/error.hpp"
#include "sim/devices.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"
#include "wire/names.hpp"

namespace rocelab::sim {
namespace {

design::Qp::End end_of(const QpKey& key) {
  design::Qp::End end{number_of(key.mac),    {},       number_of(key.qp),
                      key.first_psn.value(), key.rkey, key.address};
  std::ranges::copy(key.ip.gid(), end.ip.begin());
  return end;
}

/// Describes a QP to the design. Returns nothing if the design interface cannot express the
/// workload.
std::optional<design::Qp> qp_for(const Workload& workload, const QpKey& own) {
  const bool is_requester = workload.role == Role::sender;
  const bool is_paced = !std::holds_alternative<LineRate>(workload.pace) || workload.window;
  static const std::map<Verb, design::Verb> verbs{{Verb::write, design::Verb::write},
                                                  {Verb::send, design::Verb::send},
                                                  {Verb::read, design::Verb::read}};
  if (workload.service != Service::rc || !verbs.contains(workload.verb) || workload.ping_pong() ||
      (is_requester && is_paced))
    return {};
  return design::Qp{.own = end_of(own),
                    .is_requester = is_requester,
                    .verb = verbs.at(workload.verb),
                    .is_ipv6 = workload.ip == IpVersion::v6,
                    .vlan = workload.vlan ? *workload.vlan : -1,
                    .traffic_class = workload.traffic_class,
                    .mtu = workload.mtu,
                    .timeout_code = workload.timeout_code,
                    .messages = workload.messages,
                    .message_bytes = workload.message_size.count,
                    .depth = workload.depth.value_or(128)};
}

/// Returns the attributes that perftest would give a QP of this workload.
design::ConfigurableDesign::QpAttributes attributes_for(const Workload& workload) {
  constexpr std::uint32_t perftest_receive_buffers = 512;
  constexpr std::uint64_t page_bytes = 4096;
  const bool receives_sends = workload.role == Role::receiver && workload.verb == Verb::send;
  return {.receive_buffers = receives_sends ? perftest_receive_buffers : 0,
          .region_bytes = std::max(workload.message_size.count, page_bytes)};
}

}  // namespace

/// A workload on a design, run through the design's driver functions.
class DesignHost::DesignJob final : public Job {
 public:
  DesignJob(DesignHost& host, const Workload& workload)
      : host_(host), workload_(workload), timer_(host.end_.world(), [this] { start_next(); }) {}
  DesignJob(const DesignJob&) = delete;
  DesignJob& operator=(const DesignJob&) = delete;
  ~DesignJob() override {
    for (const design::Qp& qp : qps_) {
      host_.design_.wake().close(qp);
      host_.peers_.erase(Qpn{qp.own.number});
    }
  }

  /// Opens one more QP on the design. Throws Unreachable if the design declines it.
  void open() {
    const std::uint32_t index = host_.qps_opened_++;
    // Propose a QP number from this host's own block of 0x1000, as a SimulatedHost does. The design
    // may change it.
    const Qpn number{(host_.host_number_ + 1U) * 0x1000 + index % 0x1000};
    QpKey key = tester_key(number, index, workload_,
                           simulated_address(host_.host_number_, workload_.ip), host_.mac());
    std::optional<design::Qp> qp = qp_for(workload_, key);
    if (!qp || !host_.design_.wake().open(*qp)) {
      throw Unreachable(
          "{} declines to be the {} of QP {} of this workload: {} messages of {}, with an MTU of "
          "{} and a depth of {}",
          host_.design_.path(), name_of(workload_.role), qps_.size(), name_of(workload_.verb),
          to_text(workload_.message_size), workload_.mtu, workload_.depth.value_or(128));
    }
    if (design::ConfigurableDesign* const configurable = host_.design_.configurable())
      configurable->set_attributes(*qp, attributes_for(workload_));
    std::tie(key.qp, key.first_psn, key.rkey, key.address) =
        std::tuple{Qpn{qp->own.number}, Psn(qp->own.first_psn), qp->own.rkey, qp->own.address};
    keys_.push_back(key);
    qps_.push_back(*qp);
  }

  const std::vector<QpKey>& keys() const override { return keys_; }

  void connect(const std::vector<QpKey>& peers) override {
    for (std::size_t index = 0; index < qps_.size(); ++index) {
      qps_[index].peer = end_of(peers.at(index));
      host_.peers_[keys_[index].qp] = {peers[index].ip, peers[index].qp};
      host_.design_.wake().connect(qps_[index]);
    }
  }

  void go(Time start) override {
    if (workload_.role == Role::sender) timer_.set(start);
  }

  Progress progress() override {
    if (workload_.role != Role::sender) return Progress::over;
    while (qps_finished_ < qps_started_ &&
           host_.design_.peek().progress(qps_[qps_finished_]) != design::Progress::working)
      ++qps_finished_;
    return qps_finished_ == qps_.size() ? Progress::over : Progress::working;
  }

  std::optional<std::string> failure() const override {
    for (std::size_t index = 0; index < qps_started_; ++index) {
      if (host_.design_.peek().progress(qps_[index]) == design::Progress::failed)
        return fmt::format("the sender's design reports that its QP {} failed", index);
    }
    return {};
  }

 private:
  void start_next() {
    host_.design_.wake().start(qps_[qps_started_++]);
    if (qps_started_ < qps_.size()) timer_.set(host_.end_.world().now() + workload_.stagger);
  }

  DesignHost& host_;
  Workload workload_;
  std::vector<QpKey> keys_;
  std::vector<design::Qp> qps_;
  std::size_t qps_started_ = 0;
  /// The number of leading QPs that are known to have completed or failed.
  std::size_t qps_finished_ = 0;
  Timer timer_;
};

DesignHost::DesignHost(Cable::End& end, const DesignLibrary& library, std::uint16_t number,
                       std::uint64_t seed)
    : end_(end), design_(end.world(), library, seed), host_number_(number) {
  design_.plug(end).on_frame = [this](bool sent, const WireFrame& frame, Time first_bit) {
    report(sent, frame, first_bit);
  };
}

Mac DesignHost::mac() { return mac_for(simulated_address(host_number_, IpVersion::v4)); }

std::unique_ptr<Job> DesignHost::start(const Workload& workload) {
  auto job = std::make_unique<DesignJob>(*this, workload);
  for (std::uint32_t index = 0; index < workload.qps; ++index) job->open();
  return job;
}

Duration DesignHost::rping(const Workload& /*workload*/) {
  throw std::logic_error("a design runs no rping");
}

/// Reports a frame at the design's port to the watchers, as a Record.
void DesignHost::report(bool sent, const WireFrame& frame, Time first_bit) {
  const std::optional<ParsedFrame> parsed = parse_frame(frame.bytes);
  if (!parsed) return;
  Record record{
      .direction = sent ? Direction::sent : Direction::received,
      .first_bit = first_bit,
      .last_bit = first_bit + ethernet::first_to_last_bit(frame.bytes.size(), end_.rate()),
      .length = frame.bytes.size(),
      .packet = parsed->packet,
      .bad_fcs = frame.bad_fcs,
      .bad_icrc = !parsed->icrc_ok};
  const std::pair target{parsed->route.destination, parsed->packet.destination_qp};
  // Find the design's QP: a received frame is addressed to it, and a sent frame to its peer.
  const auto own = sent ? std::ranges::find(peers_, target, &decltype(peers_)::value_type::second)
                        : peers_.find(target.second);
  if (own != peers_.end() && parsed->icrc_ok && !frame.bad_fcs) record.connection = own->first;
  watchers_.notify(record);
}

}  // namespace rocelab::sim
