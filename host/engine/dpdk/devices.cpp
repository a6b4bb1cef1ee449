// Opens the DPDK devices that a bench names, and detects their capabilities.

#include <list>

#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_flow.h>

#include "common/error.hpp"
#include "engine/dpdk/eth_port.hpp"
#include "engine/dpdk/machine.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

/// This Ethernet MTU has room for a RoCE MTU of 4096 with any headers.
constexpr std::uint16_t wanted_mtu = 4200;

/// Adds flow rules that send UDP 4791 to DPDK. Without them, an RDMA NIC would pass RoCE frames to
/// its own transport.
bool steer_roce(std::uint16_t id) {
  rte_flow_attr attributes{};
  attributes.ingress = 1;
  rte_flow_item_udp roce{};
  rte_flow_item_udp mask{};
  roce.hdr.dst_port = htobe16(roce_udp_port);
  mask.hdr.dst_port = 0xffff;
  const rte_flow_action_queue queue{};
  const std::array actions{rte_flow_action{RTE_FLOW_ACTION_TYPE_QUEUE, &queue},
                           rte_flow_action{RTE_FLOW_ACTION_TYPE_END}};
  bool steered = true;
  for (const rte_flow_item_type ip : {RTE_FLOW_ITEM_TYPE_IPV4, RTE_FLOW_ITEM_TYPE_IPV6}) {
    const std::array pattern{rte_flow_item{RTE_FLOW_ITEM_TYPE_ETH}, rte_flow_item{ip},
                             rte_flow_item{RTE_FLOW_ITEM_TYPE_UDP, &roce, nullptr, &mask},
                             rte_flow_item{RTE_FLOW_ITEM_TYPE_END}};
    rte_flow_error error{};
    steered &= rte_flow_create(id, &attributes, pattern.data(), actions.data(), &error) != nullptr;
  }
  return steered;
}

/// Asks the MAC to deliver pause frames instead of obeying them. Returns whether it agreed.
bool pass_pauses(std::uint16_t id) {
  rte_eth_fc_conf control{};
  if (rte_eth_dev_flow_ctrl_get(id, &control) != 0) return false;
  control.mode = RTE_ETH_FC_NONE;
  control.mac_ctrl_frame_fwd = 1;
  return rte_eth_dev_flow_ctrl_set(id, &control) == 0 &&
         rte_eth_dev_flow_ctrl_get(id, &control) == 0 && control.mac_ctrl_frame_fwd != 0;
}

EthSetup setup_for(const DeviceName& device, const rte_eth_dev_info& info) {
  using enum NicFacts::Kind;
  const bool calls_kernel = info.if_index != 0 || device.name.starts_with("net_pcap");
  EthSetup setup{.facts = {.name = device.name,
                           .driver = info.driver_name,
                           .kind = device.is_pci() ? physical
                                   : calls_kernel  ? kernel
                                                   : in_memory,
                           .longest_frame = ethernet::longest}};
  if (device.is_af_packet()) {
    setup.uncounted_queue_depth =
        std::strtoul(device.argument("framecnt").value_or("512").c_str(), nullptr, 10);
    setup.facts.longest_frame = linux_interface(device).mtu + ethernet::header;
  }
  if (!device.is_pci()) return setup;
  setup.mtu = std::min(wanted_mtu, info.max_mtu);
  setup.facts.longest_frame = setup.mtu + ethernet::header;
  setup.rx_offloads = info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_TIMESTAMP;
  setup.tx_offloads = info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP;
  return setup;
}

/// A probed and started device, in promiscuous mode.
class OpenDevice : private boost::noncopyable {
 public:
  explicit OpenDevice(DeviceName device) : device_(std::move(device)) {
    const std::string& name = device_.name;
    if (!device_.is_pci()) {
      eal::check(rte_dev_probe(device_.text().c_str()), name, "make",
                 "check its name and arguments, and that its driver is installed");
    }
    std::uint16_t id = 0;
    eal::check(rte_eth_dev_get_port_by_name(name.c_str(), &id), name, "find");
    rte_eth_dev_info info{};
    eal::check(rte_eth_dev_info_get(id, &info), name, "read");
    const EthSetup setup = setup_for(device_, info);
    NicFacts& facts = port_.emplace(id, setup).facts();

    // Promiscuous mode is needed because the tester does not use the device's own MAC address.
    undo_promiscuous_ = device_.is_af_packet() && !linux_interface(device_).promiscuous;
    if (const int result = rte_eth_promiscuous_enable(id); result != -ENOTSUP)
      eal::check(result, name, "enable promiscuous mode on", "run as root, or trust this function");
    if (device_.is_pci()) {
      std::uint64_t ticks = 0;
      const bool has_clock = rte_eth_read_clock(id, &ticks) == 0;
      facts.has_rx_timestamps = has_clock && setup.rx_offloads != 0;
      facts.has_tx_scheduling = has_clock && setup.tx_offloads != 0;
      facts.has_roce_flow_rule = steer_roce(id);
      facts.passes_pauses = pass_pauses(id);
    }
    // Discard what DPDK has logged, so that it does not appear in a later error message.
    eal::take_log();
  }
  ~OpenDevice() {
    if (undo_promiscuous_ && port_) rte_eth_promiscuous_disable(port_->id());
  }

  const DeviceName& device() const { return device_; }
  Nic* nic() { return port_ ? &*port_ : nullptr; }

 private:
  DeviceName device_;
  std::optional<EthPort> port_;
  bool undo_promiscuous_ = false;
};

}  // namespace

std::vector<Nic*> open_nics(const std::vector<DeviceName>& devices) {
  for (const DeviceName& device : devices) require_present(device);
  eal::start(devices);
  static std::list<OpenDevice> open;
  std::vector<Nic*> nics;
  for (const DeviceName& device : devices) {
    const auto named = [&](const OpenDevice& one) { return one.device().name == device.name; };
    const auto found = std::ranges::find_if(open, named);
    if (found != open.end() && found->device() != device) {
      throw RunError(
          "tester.device: {} is open already, with other arguments; give this one another name, or "
          "a run of its own",
          device.name);
    }
    nics.push_back((found != open.end() ? *found : open.emplace_back(device)).nic());
  }
  return nics;
}

}  // namespace rocelab
