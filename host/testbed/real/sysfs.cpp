#include "testbed/real/sysfs.hpp"

#include <algorithm>
#include <cctype>

#include <boost/asio/io_context.hpp>

#include "common/error.hpp"
#include "common/interrupt.hpp"
#include "testbed/real/process.hpp"

namespace rocelab {
namespace {

constexpr const char* devices_folder = "/sys/class/infiniband";
constexpr const char* kernel_release_file = "/proc/sys/kernel/osrelease";
constexpr std::size_t max_command_output_bytes = std::size_t{256} << 10;
constexpr std::size_t max_devices = 256;
constexpr std::size_t max_counters = 1024;
constexpr std::size_t max_name_length = 64;
constexpr std::size_t max_text_length = 128;

std::string folder_of(const std::string& device) {
  return fmt::format("{}/{}/", devices_folder, device);
}

/// perftest uses the first port.
std::string port_folder_of(const std::string& device) { return folder_of(device) + "ports/1/"; }

/// Formats a GID as sysfs does.
std::string gid_text(const IpAddress& address) {
  Words groups;
  for (std::size_t at = 0; at < address.gid().size(); at += 2)
    groups.push_back(fmt::format("{:04x}", big_endian(address.gid().subspan(at, 2))));
  return join(groups, ":");
}

std::string printable(std::string_view text) {
  std::string safe(text.substr(0, max_text_length));
  std::ranges::replace_if(safe, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return safe;
}

/// The first choice that is not blank, made printable.
std::optional<std::string> first_nonblank(const Words& choices) {
  for (const std::string& choice : choices) {
    if (!trim(choice).empty()) return printable(trim(choice));
  }
  return {};
}

}  // namespace

bool is_plain_name(std::string_view name) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  return !name.empty() && name.size() <= max_name_length && name.front() != '-' && name != "." &&
         name != ".." && std::ranges::all_of(name, plain);
}

// `launch` may or may not pass the words through a shell, so they contain no shell syntax. The exit
// status is ignored: a wrapper may append perftest's flags, which after "--" count as missing
// files.
Words Sysfs::run(const Words& command) {
  if (!host_.launch || unresponsive_) return {};
  Words words = *host_.launch;
  words.insert(words.end(), command.begin(), command.end());
  Io io;
  std::optional<Process> process;
  try {
    process.emplace(io, words, max_command_output_bytes);
  } catch (const RunError&) {
    return {};  // Launching perftest will report the same failure.
  }
  const auto deadline = std::chrono::steady_clock::now() + host_.timeout;
  while (!process->status() && std::chrono::steady_clock::now() < deadline) {
    throw_if_interrupted();
    io.run_one_for(50ms);
  }
  unresponsive_ = !process->status();
  if (unresponsive_) return {};
  io.poll();

  Words lines = split(process->output(), '\n');
  lines.pop_back();  // Whatever follows the last newline is not a whole line.
  return lines;
}

Sysfs::Lines Sysfs::search(const std::string& pattern, const Words& paths) {
  if (paths.empty()) return {};
  Words command{"grep", "-arsH", "-e", pattern, "--"};
  command.insert(command.end(), paths.begin(), paths.end());
  Lines lines;
  for (const std::string& line : run(command)) {
    if (const std::size_t colon = line.find(':'); colon != std::string::npos)
      lines.emplace(line.substr(0, colon), trim(std::string_view(line).substr(colon + 1)));
  }
  return lines;
}

void Sysfs::find_address() {
  Words gid_folders;
  for (const std::string& device : devices_) gid_folders.push_back(port_folder_of(device) + "gids");
  const Lines gids = search(gid_text(host_.address), gid_folders);

  // An address has one GID entry for each version of RoCE, so check the entries' types.
  // `entries` maps the path of each type file to its device and GID index.
  std::map<std::string, std::pair<std::string, unsigned>> entries;
  Words type_files;
  for (const std::string& device : devices_) {
    for (unsigned index = 0; index <= HostSettings::last_gid_index; ++index) {
      if (host_.gid_index.value_or(index) != index ||
          !gids.contains(fmt::format("{}gids/{}", port_folder_of(device), index)))
        continue;
      type_files.push_back(fmt::format("{}gid_attrs/types/{}", port_folder_of(device), index));
      entries[type_files.back()] = {device, index};
    }
  }
  const Lines types = search("v2", type_files);
  const auto found =
      std::ranges::find_if(type_files, [&](const auto& file) { return types.contains(file); });
  if (found != type_files.end()) std::tie(host_.device, host_.gid_index) = entries.at(*found);
}

const HostSettings& Sysfs::settings() {
  if (std::exchange(gid_searched_, true) || (host_.device && host_.gid_index)) return host_;
  if (host_.device) {
    devices_ = {*host_.device};
  } else {
    devices_ = run({"ls", "-1", "--", devices_folder});
    std::erase_if(devices_, [](const std::string& name) { return !is_plain_name(name); });
    devices_.resize(std::min(devices_.size(), max_devices));
  }
  find_address();
  return host_;
}

HostFacts Sysfs::facts() {
  // With several devices, it is unknown which one perftest will use.
  if (!settings().device && devices_.size() != 1) return {};
  const std::string device = host_.device ? *host_.device : devices_.front();
  const std::string folder = folder_of(device);
  const Words counter_folders{port_folder_of(device) + "counters",
                              port_folder_of(device) + "hw_counters", folder + "hw_counters"};
  Words paths = counter_folders;
  for (const char* name : {"hca_type", "board_id", "node_desc", "fw_ver", "device/uevent",
                           "device/driver/module/version"})
    paths.push_back(folder + name);
  paths.emplace_back(kernel_release_file);
  const Lines lines = search(".", paths);

  const auto value = [&](const std::string& path, std::string_view key = "") {
    for (auto [line, end] = lines.equal_range(path); line != end; ++line) {
      if (line->second.starts_with(key)) return line->second.substr(key.size());
    }
    return std::string();
  };
  const std::string description = value(folder + "node_desc");
  HostFacts facts{
      .model = first_nonblank({value(folder + "hca_type") + " " + value(folder + "board_id"),
                               value(folder + "device/uevent", "PCI_ID="), description}),
      .firmware = first_nonblank({value(folder + "fw_ver")})};

  // Soft-RoCE has no bus device that names its driver, and an in-tree driver has no version.
  const auto driver = first_nonblank(
      {description == "rxe" ? "rdma_rxe" : "", value(folder + "device/uevent", "DRIVER=")});
  const auto version =
      first_nonblank({value(folder + "device/driver/module/version"), value(kernel_release_file)});
  if (driver) facts.driver = first_nonblank({*driver + " " + version.value_or("")});

  for (const auto& [path, text] : lines) {
    const std::size_t slash = path.rfind('/');
    const std::string name = path.substr(slash + 1);
    const std::optional<std::uint64_t> count = try_parse<std::uint64_t>(text);
    // `lifespan` is a setting, although it is in the counters' folder.
    if (count && is_plain_name(name) && name != "lifespan" &&
        std::ranges::count(counter_folders, path.substr(0, slash)) > 0 &&
        facts.counters.size() < max_counters)
      facts.counters.emplace(name, *count);
  }
  return facts;
}

}  // namespace rocelab
