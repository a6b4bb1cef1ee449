#include "port/dpdk/device_name.hpp"

#include <algorithm>
#include <regex>
#include <sstream>

#include "base/error.hpp"

namespace rocelab {
namespace {

/// The driver's own ring has 512 frames of 2 KiB: too short for an MTU of 4096, and soon full.
void complete_af_packet(DeviceName& device) {
  if (!device.argument("iface"))
    throw InputError("net_af_packet needs its interface, as in \"net_af_packet0,iface=eth1\"");
  if (device.argument("framesz") || device.argument("blocksz")) return;
  device.arguments.insert(device.arguments.end(), {"framesz=8192", "blocksz=8192"});
  if (!device.argument("framecnt")) device.arguments.emplace_back("framecnt=4096");
}

}  // namespace

DeviceName DeviceName::parse(std::string_view text) {
  constexpr std::size_t longest = 1024;
  if (text.size() > longest) throw InputError("is over {} characters long; shorten it", longest);
  DeviceName device;
  std::istringstream parts{std::string(text)};
  std::getline(parts, device.name, ',');
  device.name = lowercase(trim(device.name));
  if (std::regex_match(device.name, std::regex("[0-9a-f]{2}:[0-9a-f]{2}[.][0-7]")))
    device.name.insert(0, "0000:");
  if (!std::regex_match(device.name,
                        std::regex("[0-9a-f]{4,5}:[0-9a-f]{2}:[0-9a-f]{2}[.][0-7]|net_\\w+"))) {
    throw InputError(
        "\"{}\" is no DPDK device; use a PCI address as in \"0000:3b:00.0\", or a virtual device "
        "as in \"net_af_packet0,iface=eth1\"",
        device.name);
  }
  for (std::string part; std::getline(parts, part, ',');) {
    const std::string_view whole = trim(part);
    const std::size_t equals = whole.find('=');
    if (whole.empty()) continue;
    if (equals == 0 || equals == std::string::npos)
      throw InputError("\"{}\" is no argument of a driver; write key=value", whole);
    device.arguments.push_back(
        fmt::format("{}={}", trim(whole.substr(0, equals)), trim(whole.substr(equals + 1))));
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
