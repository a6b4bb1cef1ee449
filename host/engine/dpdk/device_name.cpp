#include "engine/dpdk/device_name.hpp"

#include <algorithm>
#include <regex>
#include <span>

#include "common/error.hpp"

namespace rocelab {
namespace {

/// Enlarges the driver's ring. Its default of 512 frames of 2 KiB is too small for an MTU of 4096,
/// and fills quickly.
void complete_af_packet(DeviceName& device) {
  if (!device.argument("iface"))
    throw InputError("net_af_packet needs its interface, as in \"net_af_packet0,iface=eth1\"");
  if (device.argument("framesz") || device.argument("blocksz")) return;
  device.arguments.insert(device.arguments.end(), {"framesz=8192", "blocksz=8192"});
  if (!device.argument("framecnt")) device.arguments.emplace_back("framecnt=4096");
}

}  // namespace

DeviceName DeviceName::parse(std::string_view text) {
  constexpr std::size_t max_length = 1024;
  if (text.size() > max_length)
    throw InputError("is over {} characters long; shorten it", max_length);
  const Words parts = split(text, ',');
  DeviceName device{lowercase(parts.front())};
  if (std::regex_match(device.name, std::regex("[0-9a-f]{2}:[0-9a-f]{2}[.][0-7]")))
    device.name.insert(0, "0000:");
  if (!std::regex_match(device.name,
                        std::regex("[0-9a-f]{4,5}:[0-9a-f]{2}:[0-9a-f]{2}[.][0-7]|net_\\w+"))) {
    throw InputError(
        "\"{}\" is not a DPDK device; use a PCI address as in \"0000:3b:00.0\", or a virtual "
        "device as in \"net_af_packet0,iface=eth1\"",
        device.name);
  }
  for (const std::string_view argument : std::span(parts).subspan(1)) {
    const std::size_t equals = argument.find('=');
    if (argument.empty()) continue;
    if (equals == 0 || equals == std::string::npos)
      throw InputError("\"{}\" is not a driver argument; write key=value", argument);
    device.arguments.push_back(
        fmt::format("{}={}", trim(argument.substr(0, equals)), trim(argument.substr(equals + 1))));
  }
  if (device.is_af_packet()) complete_af_packet(device);
  return device;
}

DeviceName DeviceName::on_interface(const std::string& interface, std::size_t index) {
  DeviceName device{fmt::format("net_af_packet{}", index), {"iface=" + interface}};
  complete_af_packet(device);
  return device;
}

std::optional<std::string> DeviceName::argument(std::string_view key) const {
  for (const std::string& pair : arguments) {
    if (pair.starts_with(std::string(key) + "=")) return pair.substr(key.size() + 1);
  }
  return {};
}

std::string DeviceName::text() const {
  return arguments.empty() ? name : name + "," + join(arguments, ",");
}

Words eal_arguments(const std::vector<DeviceName>& devices, unsigned main_core) {
  Words words{"rocelab", "--no-telemetry", "--log-level=*:error",
              fmt::format("--lcores=0@{}", main_core)};
  if (std::ranges::none_of(devices, &DeviceName::is_pci)) {
    words.insert(words.end(), {"--no-huge", "--no-pci", "--no-shconf", "-m", "1024"});
    return words;
  }
  words.emplace_back("--in-memory");
  for (const DeviceName& device : devices) {
    if (device.is_pci()) words.insert(words.end(), {"-a", device.text()});
  }
  return words;
}

}  // namespace rocelab
