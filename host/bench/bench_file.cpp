#include <algorithm>
#include <cctype>
#include <filesystem>
#include <regex>

#include "bench/bench.hpp"

namespace rocelab {
namespace {

Words real_host_keys() { return {"address", "launch", "device", "gid_index"}; }

Duration read_duration(const Setting& setting, Duration least, Duration most) {
  const Duration duration = setting.duration();
  if (duration < least || duration > most) {
    setting.refuse("is {}; use {} to {}", to_text(duration), to_text(least), to_text(most));
  }
  return duration;
}

IpAddress read_ipv4(const Setting& setting) {
  const IpAddress address = setting.parsed(IpAddress::parse);
  if (address.version() != IpVersion::v4)
    setting.refuse("real hosts are reached over IPv4 only; use an IPv4 address");
  return address;
}

/// A built-in name, in which case the result is empty, or the path of a fingerprint.
std::optional<Fingerprint> read_named_fingerprint(const Setting& setting, const Words& built_in,
                                                  const std::string& folder) {
  const std::string name = setting.text();
  if (std::ranges::find(built_in, lowercase(trim(name))) != built_in.end()) return {};
  const std::filesystem::path path = std::filesystem::path(folder) / name;
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    setting.refuse("\"{}\" is not built in, and there is no fingerprint file {}; {}", name,
                   path.string(), suggest(name, built_in));
  }
  return at_place(setting.place(), [&] { return read_fingerprint(path.string()); });
}

void read_link(const Setting& table, Bench& bench) {
  table.allow_only({"rate", "delay"});
  if (const auto rate = table.find("rate")) {
    bench.rate = rate->rate();
    if (bench.rate < gbps(1) || bench.rate > gbps(800))
      rate->refuse("is {}; use 1Gbps to 800Gbps", to_text(bench.rate));
  }
  if (const auto delay = table.find("delay")) bench.delay = read_duration(*delay, {}, 10ms);
}

void read_card(const Setting& table, const std::filesystem::path& folder, CardSettings& card) {
  if (const auto name = table.find("card")) {
    card.card = name->parsed([](std::string_view text) { return lowercase(trim(text)); });
    const std::regex short_address("[0-9a-f]{2}:[0-9a-f]{2}[.][0-7]");
    if (std::regex_match(card.card, short_address)) card.card.insert(0, "0000:");
    if (!std::regex_match(card.card,
                          std::regex("[0-9]{1,3}|[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}[.][0-7]"))) {
      name->refuse("is not a card; use an index, or a PCI address as in \"0000:3b:00.1\"");
    }
  }
  if (const auto image = table.find("image")) card.image = folder / image->text();
  if (const auto path = table.find("calibration")) card.calibration = folder / path->text();
  if (const auto port = table.find("port")) card.port = port->integer(0, 1);
  if (const auto fec = table.find("fec")) card.fec = static_cast<Fec>(fec->choice(fec_names()));
}

/// Returns what every real host shares.
PerftestSettings read_tester(const Setting& table, const std::string& folder, Bench& bench) {
  table.allow_only({"engine", "interface", "address", "control", "timeout", "card", "image", "port",
                    "fec", "calibration"});
  read_card(table, folder, bench.card);
  if (const auto engine = table.find("engine"))
    bench.engine = static_cast<Engine>(engine->choice(engine_names()));
  if (const auto interface = table.find("interface")) bench.interface = interface->text();
  if (const auto addresses = table.find("address")) {
    for (const Setting& address : addresses->items()) bench.addresses.push_back(read_ipv4(address));
    if (bench.addresses.empty()) addresses->refuse("is empty; give the tester an address");
  }
  PerftestSettings shared;
  if (const auto control = table.find("control")) shared.control = read_ipv4(*control);
  if (const auto timeout = table.find("timeout"))
    bench.card.timeout = shared.timeout = read_duration(*timeout, 100ms, 1h);
  return shared;
}

sim::DeviceModel read_model(const Setting& table, Role role, const std::string& folder) {
  sim::DeviceModel model;
  if (const auto name = table.find("model")) {
    if (const auto fingerprint = read_named_fingerprint(*name, {"reference"}, folder)) {
      const auto of_role = [&](const auto& entry) { return declaration(entry.first).role == role; };
      if (std::ranges::none_of(*fingerprint, of_role)) {
        name->refuse("the fingerprint has no trait of a {0}; use one that was taken of a {0}",
                     name_of(role));
      }
      model.personality = personality_of(*fingerprint);
    }
  }
  if (const auto jitter = table.find("jitter")) model.jitter = read_duration(*jitter, {}, 1ms);
  for (const Declaration& declared : declarations()) {
    const auto setting = declared.role == role ? table.find(declared.key) : std::nullopt;
    if (!setting) continue;
    model.personality[declared.trait] = setting->parsed([&](std::string_view text) {
      const Value value = parse_value(declared.trait, text);
      check_in_range(declared.trait, value);
      return value;
    });
  }
  return model;
}

PerftestSettings read_real_host(const Setting& table, PerftestSettings host, const Bench& bench) {
  host.place = table.place();
  const Setting address = table.require("address", "\"192.0.2.1\"");
  host.address = read_ipv4(address);
  if (std::ranges::find(bench.addresses, host.address) != bench.addresses.end()) {
    address.refuse("is also the tester's; give the tester an address that nobody else has");
  }
  if (const auto launch = table.find("launch")) {
    if (!launch->is_list()) launch->refuse(R"(must be a list of words, as in ["ssh", "host-a"])");
    Words& words = host.launch.emplace();
    for (const Setting& word : launch->items()) words.push_back(word.text());
  }
  if (const auto device = table.find("device")) {
    // ssh hands the command to a shell, so the name must mean nothing to one.
    const std::string name = device->text();
    const auto plain = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
    };
    if (name.empty() || name.front() == '-' || !std::ranges::all_of(name, plain)) {
      device->refuse(
          "is not the name of an RDMA device; use one that ibv_devices lists, as in \"mlx5_0\"");
    }
    host.device = name;
  }
  if (const auto index = table.find("gid_index"))
    host.gid_index = static_cast<unsigned>(index->integer(0, 255));
  return host;
}

/// Whether a role's table describes a real host. Refuses unknown keys, and keys of both kinds.
bool is_real_host(const Setting& table, Role role) {
  Words model_keys = trait_keys(role);
  model_keys.insert(model_keys.end(), {"model", "jitter"});
  const Words real_keys = real_host_keys();
  Words keys = model_keys;
  keys.insert(keys.end(), real_keys.begin(), real_keys.end());
  if (role == Role::network_switch) keys.emplace_back("real");
  table.allow_only(keys, "a trait or a key");

  const auto present = [&](const std::string& key) { return table.find(key).has_value(); };
  const auto real = std::ranges::find_if(real_keys, present);
  if (real == real_keys.end()) return false;
  if (role == Role::network_switch)
    table.refuse("{} is for a host; a real switch has real = true alone", *real);
  if (const auto simulated = std::ranges::find_if(model_keys, present);
      simulated != model_keys.end()) {
    table.refuse("has both {}, for a real host, and {}, for a simulated one; keep one kind", *real,
                 *simulated);
  }
  return true;
}

bool is_real_switch(const Setting& table) {
  const std::optional<Setting> real = table.find("real");
  if (!real || !real->boolean()) return false;
  table.allow_only({"real"}, "a key of a real switch");
  return true;
}

Expectation read_expectation(const Setting& setting, Trait trait) {
  std::vector<Value> ends;
  for (const Setting& end : setting.items()) {
    ends.push_back(end.parsed([&](std::string_view text) { return parse_value(trait, text); }));
  }
  if (ends.empty() || ends.size() > 2)
    setting.refuse("must be one value, or a list of the least and the most");
  if (ends.front() > ends.back() && declaration(trait).choices.empty()) {
    setting.refuse("has its most before its least; swap them");
  }
  const auto [low, high] = std::ranges::minmax(ends);
  return {.range = {low, high}, .nominal = ends.size() == 1};
}

Profile default_profile(const Bench& bench) {
  Profile profile;
  for (const auto& [role, device] : bench.devices) {
    for (const auto& entry :
         built_in_profile(is_real(device) ? "spec" : "reference").value_or(Profile())) {
      if (declaration(entry.first).role == role) profile.insert(entry);
    }
  }
  return profile;
}

void read_expected(const Setting& table, const std::string& folder, Profile& profile) {
  table.allow_only({"profile", "sender", "switch", "receiver"});
  if (const auto name = table.find("profile")) {
    const auto fingerprint = read_named_fingerprint(*name, {"reference", "spec"}, folder);
    profile = fingerprint ? profile_of(*fingerprint)
                          : built_in_profile(lowercase(trim(name->text()))).value_or(Profile());
  }
  for (const Declaration& declared : declarations()) {
    const std::optional<Setting> role = table.find(name_of(declared.role));
    if (!role) continue;
    role->allow_only(trait_keys(declared.role), "a trait");
    if (const auto setting = role->find(declared.key))
      profile[declared.trait] = read_expectation(*setting, declared.trait);
  }
}

}  // namespace

Words engine_names() { return {"rtl", "model", "dpdk", "xrt"}; }
Words fec_names() { return {"rs", "none"}; }

Bench read_bench(const Setting& file, const std::string& folder) {
  file.allow_only({"format", "link", "tester", "sender", "switch", "receiver", "expect"},
                  "a table of a bench");
  check_format(file);
  Bench bench{.place = file.place()};
  if (const auto link = file.find("link")) read_link(*link, bench);
  const std::optional<Setting> tester = file.find("tester");
  const PerftestSettings shared = tester ? read_tester(*tester, folder, bench) : PerftestSettings();

  for (const Role role : all_roles) {
    const std::optional<Setting> table = file.find(name_of(role));
    if (!table) continue;
    if (!is_real_host(*table, role)) {
      bench.devices.emplace(
          role, is_real_switch(*table) ? Device(RealSwitch()) : read_model(*table, role, folder));
      continue;
    }
    if (!tester)
      table->refuse("is a real host; add a [tester] table with interface, address and control");
    if (bench.engine != Engine::xrt && bench.card.image.empty())
      tester->require("interface", "\"eth1\"");
    tester->require("address", "\"192.0.2.10\"");
    tester->require("control", "\"192.0.2.254\"");
    bench.devices.emplace(role, read_real_host(*table, shared, bench));
  }

  if (bench.has_real_switch() && bench.devices.size() > 1) {
    file.refuse(
        "has a real switch, which takes both of the tester's ports, and other roles; give it a "
        "bench of its own");
  }

  bench.expected = default_profile(bench);
  if (const auto expect = file.find("expect")) read_expected(*expect, folder, bench.expected);
  return bench;
}

Bench read_bench(const std::string& path) {
  std::filesystem::path file(path);
  Bench bench = read_bench(Setting::read(path), file.parent_path().string());
  if (bench.card.calibration.empty())
    bench.card.calibration = file.replace_extension(".calibration.toml");
  return bench;
}

}  // namespace rocelab
