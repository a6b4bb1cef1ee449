#include "connect/sysfs.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include <boost/asio/io_context.hpp>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "connect/process.hpp"

namespace rocelab {
namespace {

constexpr const char* devices_folder = "/sys/class/infiniband";
constexpr const char* kernel_release = "/proc/sys/kernel/osrelease";
constexpr std::size_t most_output = std::size_t{256} << 10;
constexpr std::size_t most_devices = 256;
constexpr std::size_t most_counters = 1024;
constexpr std::size_t longest_name = 64;
constexpr std::size_t longest_text = 128;

std::string folder_of(const std::string& device) {
  return fmt::format("{}/{}/", devices_folder, device);
}

/// perftest uses the first port.
std::string port_of(const std::string& device) { return folder_of(device) + "ports/1/"; }

/// As sysfs spells it.
std::string gid_text(const IpAddress& address) {
  Words groups;
  for (std::size_t at = 0; at < address.gid().size(); at += 2)
    groups.push_back(fmt::format("{:04x}", big_endian(address.gid().subspan(at, 2))));
  return join(groups, ":");
}

std::optional<std::uint64_t> number_in(std::string_view text) {
  std::uint64_t number = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc{} && end == last ? std::optional(number) : std::nullopt;
}

std::string printable(std::string_view text) {
  std::string safe(text.substr(0, longest_text));
  std::ranges::replace_if(safe, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return safe;
}

/// The first that is not empty.
std::optional<std::string> first_of(const Words& choices) {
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
  return !name.empty() && name.size() <= longest_name && name.front() != '-' && name != "." &&
         name != ".." && std::ranges::all_of(name, plain);
}

// `launch` may or may not hand the words to a shell, so they hold nothing that one would expand. A
// wrapper may append perftest's flags: after "--" they are missing files, so the status is ignored.
Words Sysfs::ask(const Words& command) {
  if (!host_.launch || silent_) return {};
  Words words = *host_.launch;
  words.insert(words.end(), command.begin(), command.end());
  Io io;
  std::optional<Process> process;
  try {
    process.emplace(io, words, most_output);
  } catch (const RunError&) {
    return {};  // starting perftest will say why
  }
  const auto deadline = std::chrono::steady_clock::now() + host_.timeout;
  while (!process->status() && std::chrono::steady_clock::now() < deadline) {
    throw_if_interrupted();
    io.run_one_for(50ms);
  }
  silent_ = !process->status();
  if (silent_) return {};
  io.poll();

  Words lines;
  std::string_view rest = process->output();
  for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    lines.emplace_back(trim(rest.substr(0, end)));
    rest.remove_prefix(end + 1);
  }
  return lines;
}

Sysfs::Lines Sysfs::search(const std::string& pattern, const Words& paths) {
  if (paths.empty()) return {};
  Words command{"grep", "-arsH", "-e", pattern, "--"};
  command.insert(command.end(), paths.begin(), paths.end());
  Lines lines;
  for (const std::string& line : ask(command)) {
    if (const std::size_t colon = line.find(':'); colon != std::string::npos)
      lines.emplace(line.substr(0, colon), trim(std::string_view(line).substr(colon + 1)));
  }
  return lines;
}

void Sysfs::find_address() {
  Words tables;
  for (const std::string& device : devices_) tables.push_back(port_of(device) + "gids");
  const Lines gids = search(gid_text(host_.address), tables);

  // An address has an entry for each version of RoCE.
  std::map<std::string, std::pair<std::string, unsigned>> entries;
  Words type_files;
  for (const std::string& device : devices_) {
    for (unsigned index = 0; index <= HostSettings::last_gid_index; ++index) {
      if (host_.gid_index.value_or(index) != index ||
          !gids.contains(fmt::format("{}gids/{}", port_of(device), index)))
        continue;
      type_files.push_back(fmt::format("{}gid_attrs/types/{}", port_of(device), index));
      entries[type_files.back()] = {device, index};
    }
  }
  const Lines types = search("v2", type_files);
  const auto found =
      std::ranges::find_if(type_files, [&](const auto& file) { return types.contains(file); });
  if (found != type_files.end()) std::tie(host_.device, host_.gid_index) = entries.at(*found);
}

const HostSettings& Sysfs::completed() {
  if (std::exchange(searched_, true) || (host_.device && host_.gid_index)) return host_;
  if (host_.device) {
    devices_ = {*host_.device};
  } else {
    devices_ = ask({"ls", "-1", "--", devices_folder});
    std::erase_if(devices_, [](const std::string& name) { return !is_plain_name(name); });
    devices_.resize(std::min(devices_.size(), most_devices));
  }
  find_address();
  return host_;
}

HostFacts Sysfs::facts() {
  // Of several devices, there is no telling which perftest takes.
  if (!completed().device && devices_.size() != 1) return {};
  const std::string device = host_.device ? *host_.device : devices_.front();
  const std::string folder = folder_of(device);
  const Words counter_folders{port_of(device) + "counters", port_of(device) + "hw_counters",
                              folder + "hw_counters"};
  Words paths = counter_folders;
  for (const char* name : {"hca_type", "board_id", "node_desc", "fw_ver", "device/uevent",
                           "device/driver/module/version"})
    paths.push_back(folder + name);
  paths.emplace_back(kernel_release);
  const Lines lines = search(".", paths);

  const auto value = [&](const std::string& path, std::string_view key = "") {
    for (auto [line, end] = lines.equal_range(path); line != end; ++line) {
      if (line->second.starts_with(key)) return line->second.substr(key.size());
    }
    return std::string();
  };
  const std::string description = value(folder + "node_desc");
  HostFacts facts{.model = first_of({value(folder + "hca_type") + " " + value(folder + "board_id"),
                                     value(folder + "device/uevent", "PCI_ID="), description}),
                  .firmware = first_of({value(folder + "fw_ver")})};

  // Soft-RoCE has no bus device to name its driver, and a driver of the kernel's own no version.
  const auto driver = first_of(
      {description == "rxe" ? "rdma_rxe" : "", value(folder + "device/uevent", "DRIVER=")});
  const auto version =
      first_of({value(folder + "device/driver/module/version"), value(kernel_release)});
  if (driver) facts.driver = first_of({*driver + " " + version.value_or("")});

  for (const auto& [path, text] : lines) {
    const std::size_t slash = path.rfind('/');
    const std::string name = path.substr(slash + 1);
    const std::optional<std::uint64_t> count = number_in(text);
    // lifespan is a setting that lies among the counters.
    if (count && is_plain_name(name) && name != "lifespan" &&
        std::ranges::count(counter_folders, path.substr(0, slash)) > 0 &&
        facts.counters.size() < most_counters)
      facts.counters.emplace(name, *count);
  }
  return facts;
}

}  // namespace rocelab
