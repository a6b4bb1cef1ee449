#include "engine/dpdk/eth_port.hpp"

#include <algorithm>
#include <utility>

#include <rte_ethdev.h>
#include <rte_mbuf_dyn.h>

#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

/// A batch of this many buffers fits in the L1 cache.
constexpr std::size_t tx_batch = 32;
/// The longest prebuilt frame has headers, the largest MTU of payload, and an ICRC.
constexpr std::size_t longest_prebuilt = FrameTemplate::header_room + 4096 + 4;

/// Where the frame starts in an mbuf of `blank_pool_`. That pool has no private area, so the buffer
/// directly follows the mbuf.
std::uint8_t* frame_in(rte_mbuf* blank) {
  return reinterpret_cast<std::uint8_t*>(blank + 1) + RTE_PKTMBUF_HEADROOM;
}

/// Which bytes of this mbuf the last template wrote; see FrameTemplate::footprint. `hash.usr` is
/// reserved for applications, and no driver changes it on transmit.
std::uint32_t& footprint_in(rte_mbuf* blank) { return blank->hash.usr; }

/// Only the polling core writes these counters, so no atomic read-modify-write is needed.
void add(std::atomic<std::uint64_t>& counter, std::uint64_t count) {
  counter.store(counter.load(std::memory_order_relaxed) + count, std::memory_order_relaxed);
}

}  // namespace

StampLayout StampLayout::registered() {
  StampLayout layout;
  const rte_mbuf_dynflag bad_fcs{.name = "rocelab_bad_fcs"};
  const int bit = rte_mbuf_dynflag_register(&bad_fcs);
  eal::check(std::min({bit, rte_mbuf_dyn_rx_timestamp_register(&layout.offset, &layout.rx_flag),
                       rte_mbuf_dyn_tx_timestamp_register(&layout.offset, &layout.tx_flag)}),
             "a port", "register the timestamp field of");
  layout.bad_fcs = std::uint64_t{1} << bit;
  return layout;
}

std::uint64_t& StampLayout::of(rte_mbuf* mbuf) const {
  return *reinterpret_cast<std::uint64_t*>(reinterpret_cast<char*>(mbuf) + offset);
}

rte_mbuf* to_mbuf(Octets frame, rte_mempool* pool) {
  rte_mbuf* head = nullptr;
  do {
    rte_mbuf* const part = rte_pktmbuf_alloc(pool);
    if (part == nullptr) {
      rte_pktmbuf_free(head);
      return nullptr;
    }
    const auto size =
        static_cast<std::uint16_t>(std::min<std::size_t>(frame.size(), rte_pktmbuf_tailroom(part)));
    std::memcpy(rte_pktmbuf_mtod(part, void*), frame.data(), size);
    part->pkt_len = part->data_len = size;
    frame = frame.subspan(size);
    if (head == nullptr) {
      head = part;
    } else {
      rte_pktmbuf_chain(head, part);
    }
  } while (!frame.empty());
  return head;
}

EthPort::EthPort(std::uint16_t id, EthSetup setup)
    : id_(id),
      setup_(std::move(setup)),
      joined_(std::make_unique_for_overwrite<decltype(joined_)::element_type>()) {
  try {
    configure();
  } catch (...) {
    rte_eth_dev_close(id_);
    throw;
  }
}

void EthPort::configure() {
  const int socket = rte_eth_dev_socket_id(id_);
  // A buffer holds the longest frame with its FCS. The 128 spare bytes are for drivers that round a
  // buffer's size down.
  constexpr std::size_t data_room = RTE_PKTMBUF_HEADROOM + ethernet::longest + 4 + 128;
  rx_pool_ = eal::make_pool(setup_.buffers, data_room, socket);
  copy_pool_ = eal::make_pool(setup_.buffers / 2, data_room, socket);
  blank_pool_ = eal::make_pool(setup_.buffers / 2, RTE_PKTMBUF_HEADROOM + longest_prebuilt, socket);
  zero_blank_pool();

  const std::string& name = setup_.facts.name;
  rte_eth_conf conf{};
  conf.rxmode.mtu = setup_.mtu;
  conf.rxmode.offloads = setup_.rx_offloads;
  conf.txmode.offloads = setup_.tx_offloads;
  eal::check(rte_eth_dev_configure(id_, 1, 1, &conf), name, "configure");
  auto rx_descs = static_cast<std::uint16_t>((setup_.buffers + 1) / 2);
  auto tx_descs = static_cast<std::uint16_t>((setup_.buffers + 1) / 4);
  eal::check(rte_eth_dev_adjust_nb_rx_tx_desc(id_, &rx_descs, &tx_descs), name,
             "size the queues of");
  eal::check(rte_eth_rx_queue_setup(id_, 0, rx_descs, socket, nullptr, rx_pool_.get()), name,
             "make the receive queue of");
  eal::check(rte_eth_tx_queue_setup(id_, 0, tx_descs, socket, nullptr), name,
             "make the send queue of");
  eal::check(rte_eth_dev_start(id_), name, "start");
  rte_ether_addr own{};
  rte_eth_macaddr_get(id_, &own);
  std::ranges::copy(own.addr_bytes, own_mac_.begin());
}

void EthPort::zero_blank_pool() {
  const auto blank = [](rte_mempool* /*pool*/, void* /*argument*/, void* object,
                        unsigned /*index*/) {
    auto* const mbuf = static_cast<rte_mbuf*>(object);
    std::memset(mbuf->buf_addr, 0, mbuf->buf_len);
  };
  rte_mempool_obj_iter(blank_pool_.get(), blank, nullptr);
}

EthPort::~EthPort() {
  release_received();
  rte_pktmbuf_free_bulk(staged_.data(), static_cast<unsigned>(staged_count_));
  rte_eth_dev_stop(id_);
  rte_eth_dev_close(id_);
}

NicCounts EthPort::counts() const {
  rte_eth_stats stats{};
  rte_eth_stats_get(id_, &stats);
  return {.partial_sends = partial_sends_,
          .empty_pool = empty_pool_ + stats.rx_nombuf,
          .missed = overflows_ + stats.imissed,
          .refused = stats.oerrors,
          .damaged = stats.ierrors};
}

std::optional<Rate> EthPort::link() const {
  rte_eth_link link{};
  if (rte_eth_link_get_nowait(id_, &link) < 0 || link.link_status == RTE_ETH_LINK_DOWN) return {};
  const bool known = link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN;
  return Rate{known ? std::uint64_t{link.link_speed} * 1'000'000 : 0};
}

std::uint64_t EthPort::read_clock() {
  if (setup_.clock) return setup_.clock().time_since_epoch().count();
  std::uint64_t ticks = 0;
  rte_eth_read_clock(id_, &ticks);
  return ticks;
}

void EthPort::release_received() {
  if (received_count_ > 0)
    rte_pktmbuf_free_bulk(received_.data(), static_cast<unsigned>(received_count_));
  received_count_ = 0;
}

std::span<const Incoming> EthPort::receive() {
  release_received();
  const std::size_t count = received_count_ = rte_eth_rx_burst(id_, 0, received_.data(), burst);
  const std::uint64_t stamp_flag = setup_.facts.has_rx_timestamps ? stamps_.rx_flag : 0;
  for (std::size_t index = 0; index < count; ++index) {
    rte_mbuf* const mbuf = received_[index];
    const auto* data = rte_pktmbuf_mtod(mbuf, const std::uint8_t*);
    std::uint32_t length = mbuf->data_len;
    if (mbuf->nb_segs > 1) [[unlikely]] {
      length = std::min<std::uint32_t>(mbuf->pkt_len, longest_chain);
      data = static_cast<const std::uint8_t*>(
          rte_pktmbuf_read(mbuf, 0, length, (*joined_)[index].data()));
    }
    __builtin_prefetch(data);
    Incoming& frame = incoming_[index];
    frame.frame = {data, length};
    frame.ticks.reset();
    if ((mbuf->ol_flags & stamp_flag) != 0) frame.ticks = stamps_.of(mbuf);
    frame.bad_fcs = (mbuf->ol_flags & stamps_.bad_fcs) != 0;
  }
  const bool kernel = setup_.facts.kind == NicFacts::Kind::kernel;
  return std::span(incoming_).first(kernel ? fix_kernel_frames(count) : count);
}

/// Corrects for the kernel: it does not pad short frames, it shows its own transmitted frames as
/// received, and it may drop frames without counting them. Returns how many frames remain.
std::size_t EthPort::fix_kernel_frames(std::size_t count) {
  backlog_ += count;
  if (setup_.uncounted_queue_depth > 0 && backlog_ >= setup_.uncounted_queue_depth)
    add(overflows_, 1);
  if (count < burst) backlog_ = 0;

  std::size_t kept = 0;
  for (std::size_t index = 0; index < count; ++index) {
    Incoming frame = incoming_[index];
    if (const std::size_t length = frame.frame.size(); length < ethernet::shortest) {
      auto* const data = rte_pktmbuf_mtod(received_[index], std::uint8_t*);
      std::fill(data + length, data + ethernet::shortest, 0);
      frame.frame = {data, ethernet::shortest};
    }
    // Keep a full burst whole, since its size tells the caller that more frames may be waiting.
    if (count == burst || !std::ranges::equal(frame.frame.subspan(6, 6), own_mac_))
      incoming_[kept++] = frame;
  }
  return kept;
}

void EthPort::add_staged(std::size_t count) {
  if (next_tx_ticks_) [[unlikely]] {
    rte_mbuf* const first = staged_[staged_count_];
    first->ol_flags |= stamps_.tx_flag;
    stamps_.of(first) = *next_tx_ticks_;
    next_tx_ticks_.reset();
  }
  const std::size_t old_count = std::exchange(staged_count_, staged_count_ + count);
  if (old_count < tx_batch && staged_count_ >= tx_batch) flush();
}

void EthPort::stage(Octets frame) {
  rte_mbuf* const mbuf = staged_count_ < max_staged ? to_mbuf(frame, copy_pool_.get()) : nullptr;
  if (mbuf == nullptr) {
    add(empty_pool_, 1);
    return;
  }
  staged_[staged_count_] = mbuf;
  add_staged(1);
}

void EthPort::stage(std::span<const PrebuiltFrame> frames) {
  // Small batches let the driver free each batch's buffers while they are still in the cache.
  for (; frames.size() > tx_batch; frames = frames.subspan(tx_batch))
    stage_burst(frames.first(tx_batch));
  stage_burst(frames);
}

void EthPort::stage_burst(std::span<const PrebuiltFrame> frames) {
  rte_mbuf** const mbufs = staged_.data() + staged_count_;
  // A free mbuf is unchained and has a reference count of one, so only the fields below need
  // setting.
  if (staged_count_ + frames.size() > max_staged ||
      rte_mempool_get_bulk(blank_pool_.get(), reinterpret_cast<void**>(mbufs),
                           static_cast<unsigned>(frames.size())) != 0) {
    add(empty_pool_, frames.size());
    return;
  }
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const FrameTemplate& frame_template = *frames[index].frame_template;
    rte_mbuf* const mbuf = mbufs[index];
    const auto length = static_cast<std::uint16_t>(frame_template.length());
    if (const std::uint32_t footprint = frame_template.footprint(); footprint_in(mbuf) != footprint)
        [[unlikely]]
      FrameTemplate::erase(frame_in(mbuf), std::exchange(footprint_in(mbuf), footprint));
    frame_template.write_to(frame_in(mbuf), frames[index].word);
    mbuf->data_off = RTE_PKTMBUF_HEADROOM;
    mbuf->ol_flags = 0;
    mbuf->pkt_len = length;
    mbuf->data_len = length;
  }
  add_staged(frames.size());
}

bool EthPort::flush() {
  if (staged_count_ == 0) return true;
  // Some drivers accept a limited number of frames in one call, even when they have room for more.
  std::size_t sent = 0;
  for (std::size_t taken = 1; taken > 0 && sent < staged_count_; sent += taken) {
    taken = rte_eth_tx_burst(id_, 0, staged_.data() + sent,
                             static_cast<std::uint16_t>(std::min(staged_count_ - sent, burst)));
  }
  if (sent < staged_count_) {
    add(partial_sends_, 1);
    if (sent > 0) std::copy(&staged_[sent], staged_.data() + staged_count_, staged_.data());
  }
  staged_count_ -= sent;
  return staged_count_ == 0;
}

void EthPort::clear() {
  rte_pktmbuf_free_bulk(staged_.data(), static_cast<unsigned>(std::exchange(staged_count_, 0)));
  next_tx_ticks_.reset();
  // Bound the draining, because a busy link or net_null never runs out of frames.
  const std::size_t depth = std::max<std::size_t>(setup_.buffers, setup_.uncounted_queue_depth);
  for (std::size_t left = depth / burst + 1; left > 0 && receive().size() == burst;) --left;
  backlog_ = 0;
}

}  // namespace rocelab
