#include <algorithm>
#include <filesystem>
#include <regex>

#include "bench/device_file.hpp"
#include "common/files.hpp"
#include "mechanisms/receive_path/traits.hpp"

namespace rocelab {
namespace {

void read_link(const Setting& table, Bench& bench) {
  table.allow_only({"rate", "delay"});
  if (const auto rate = table.find("rate")) bench.rate = read_link_rate(*rate);
  if (const auto delay = table.find("delay")) bench.delay = delay->duration({}, 10ms);
}

void read_card(const Setting& table, const std::filesystem::path& folder, CardSettings& card) {
  if (const auto name = table.find("card")) {
    card.card = name->parsed([](std::string_view text) { return lowercase(trim(text)); });
    // A PCI address may leave out its domain, as lspci does.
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

void read_dpdk(const Setting& table, DpdkSettings& dpdk) {
  for (const Setting& device : table.all("device")) {
    DeviceName name = device.parsed(DeviceName::parse);
    if (std::ranges::count(dpdk.devices, name.name, &DeviceName::name) > 0)
      device.refuse("is named twice; give each port its own");
    dpdk.devices.push_back(std::move(name));
  }
  for (const Setting& core : table.all("cores"))
    dpdk.cores.push_back(static_cast<unsigned>(core.integer(0, max_cores - 1)));
  if (const auto cores = table.find("cores");
      cores && (dpdk.cores.empty() || dpdk.cores.size() > 2))
    cores->refuse("must name one core, or one for each of two ports");
  if (const auto pacing = table.find("pacing"))
    dpdk.pacing = static_cast<Pacing>(pacing->choice(pacing_names()));
  if (const auto resolution = table.find("resolution")) {
    dpdk.resolution = resolution->duration(100ns, 5us);
    if (table.find("device") || table.find("interface"))
      resolution->refuse("is for a simulated port, and a real one has its own; remove it");
  }
}

std::vector<IpAddress> read_addresses(const Setting& table, const char* key) {
  std::vector<IpAddress> addresses;
  for (const Setting& address : table.all(key))
    addresses.push_back(address.parsed(IpAddress::parse));
  if (const auto list = table.find(key); list && addresses.empty())
    list->refuse("is empty; give an address");
  return addresses;
}

void read_in_place(const Setting& table, Bench& bench) {
  if (const auto in_place = table.find("in_place")) {
    bench.states_direct_cable = bench.limits.direct_cable = !in_place->boolean();
  }
}

void read_limits(const Setting& table, Bench& bench) {
  TesterLimits& limits = bench.limits;
  table.read("vlan", limits.vlan, 0, 4094);
  table.read("dscp", limits.dscp, 0, 63);
  if (const auto rate = table.find("max_rate")) {
    bench.states_max_rate = true;
    limits.max_rate = rate->parsed([](std::string_view text) {
      return lowercase(trim(text)) == "unlimited" ? std::nullopt : std::optional(parse_rate(text));
    });
    if (limits.max_rate && limits.max_rate < Forwarding::min_rate)
      rate->refuse("is under {}; use more", to_text(Forwarding::min_rate));
  }
  if (const auto allowed = table.find("allow_stalls")) limits.may_stall = allowed->boolean();
  read_in_place(table, bench);
}

SharedSettings read_tester(const Setting& table, const std::string& folder, Bench& bench) {
  table.allow_only({"engine",  "interface", "arms",      "address",  "gateway",      "control",
                    "timeout", "vlan",      "dscp",      "max_rate", "allow_stalls", "in_place",
                    "card",    "image",     "port",      "fec",      "calibration",  "device",
                    "cores",   "pacing",    "resolution"});
  read_dpdk(table, bench.dpdk);
  read_card(table, folder, bench.card);
  read_limits(table, bench);
  if (const auto engine = table.find("engine"))
    bench.engine = static_cast<Engine>(engine->choice(engine_names()));
  else if (bench.dpdk.resolution || (!bench.dpdk.devices.empty() && !table.find("interface")))
    bench.engine = Engine::dpdk;
  for (const Setting& name : table.all("interface")) bench.interfaces.push_back(name.text());
  bench.arms = std::max({bench.interfaces.size(), bench.dpdk.devices.size(), std::size_t{1}});
  table.read("arms", bench.arms, 1, 2);
  const Words& names = bench.interfaces;
  if (const auto list = table.find("interface");
      list &&
      (names.size() != bench.arms || bench.arms > 2 || (bench.arms == 2 && names[0] == names[1]))) {
    list->refuse("must name one interface for each of the tester's arms, which are one or two");
  }
  if (const auto list = table.find("device");
      list && (bench.dpdk.devices.size() != bench.arms || bench.arms > 2))
    list->refuse("must name one device for each of the tester's arms, which are one or two");
  bench.addresses = read_addresses(table, "address");
  SharedSettings shared{.host = {.vlan = bench.limits.vlan},
                        .gateways = read_addresses(table, "gateway")};
  if (const auto control = table.find("control"))
    shared.host.control = control->parsed(IpAddress::parse);
  if (const auto timeout = table.find("timeout"))
    bench.card.timeout = shared.host.timeout = timeout->duration(100ms, 1h);
  return shared;
}

/// Refuses a real host's `table` if `[tester]` lacks a key that is needed to reach the host.
void require_for_real_host(const Setting& table, const std::optional<Setting>& tester,
                           const Bench& bench) {
  if (!tester)
    table.refuse("is a real host; add a [tester] table with `interface`, `address` and `control`");
  if (bench.engine == Engine::dpdk && bench.interfaces.empty())
    tester->require("device", "\"0000:3b:00.0\"");
  if (bench.engine != Engine::xrt && bench.card.image.empty() && bench.dpdk.devices.empty())
    tester->require("interface", "\"eth1\"");
  tester->require("address", "\"192.0.2.10\"");
  if (!table.find("qp")) tester->require("control", "\"192.0.2.254\"");
}

void read_devices(const Setting& file, Role role, const std::string& folder,
                  const SharedSettings& shared, Bench& bench) {
  const std::vector<Setting> tables = file.all(name_of(role));
  for (const Setting& table : tables) {
    std::vector<Device>& devices = bench.devices[role];
    if (devices.size() == (role == Role::network_switch ? 1 : Port::max_trains))
      table.refuse("is past the limit of {}; remove it", devices.size());
    if (is_real_host(table, role)) require_for_real_host(table, file.find("tester"), bench);
    if (tables.size() > 1 && role != Role::network_switch) table.require("name", "\"a\"");
    Device device = read_device(table, role, folder, shared, bench);
    if (std::ranges::find(devices, device.name, &Device::name) != devices.end())
      table.refuse("has the name of an earlier {}; give each its own", name_of(role));
    devices.push_back(std::move(device));
  }
}

/// Protects the files that a bench names from being overwritten, even if this command does not read
/// them.
void note_named_files(const Bench& bench) {
  Words paths = bench.criteria.scenarios;
  paths.insert(paths.end(), {bench.card.image, bench.card.calibration});
  for (const Seat& seat : bench.seats()) {
    if (const auto* const host = bench.device(seat).real_host())
      std::ranges::copy(host->launch.value_or(Words()), std::back_inserter(paths));
  }
  for (const std::string& path : paths) FileGuard::note_input(path);
}

}  // namespace

Words engine_names() { return {"rtl", "model", "dpdk", "xrt"}; }
Words fec_names() { return {"rs", "none"}; }

const Device& Bench::device(const Seat& seat) const {
  static const Device reference;
  const auto found = devices.find(seat.role);
  return found == devices.end() ? reference : found->second.at(seat.device);
}

std::vector<Seat> Bench::seats() const {
  std::vector<Seat> all;
  for (const auto& [role, role_devices] : devices) {
    for (std::size_t index = 0; index < role_devices.size(); ++index) all.push_back({role, index});
  }
  return all;
}

bool Bench::has_real_host() const {
  return std::ranges::any_of(seats(), [this](const Seat& seat) {
    return seat.role != Role::network_switch && device(seat).real();
  });
}

Profile Bench::expected(const Seat& seat) const {
  const Device& dut = device(seat);
  const Rate link = dut.rate.value_or(rate);
  Profile profile = criteria.profile_for(id_of(seat), !dut.is_model(), link);
  if (const auto drain = profile.find(trait::receiver_drain_rate); drain != profile.end()) {
    // The highest rate that the probe can offer. Behind a shared switch, the probe goes no higher
    // than the top of the trait's range, and reports a receiver that keeps up as "unlimited".
    const Rate range_top = std::get<Rate>(declaration(drain->first).range.high);
    drain->second.max_offered = std::min(limits.max_rate.value_or(link),
                                         !limits.direct_cable ? std::min(rate, range_top) : link);
  }
  return profile;
}

Bench read_bench(const Setting& file, const std::string& folder) {
  file.allow_only(
      {"format", "in_place", "link", "tester", "sender", "switch", "receiver", "expect"},
      "a table of a bench");
  check_format(file);
  Bench bench{.place = file.place()};
  if (const auto link = file.find("link")) read_link(*link, bench);
  read_in_place(file, bench);
  const std::optional<Setting> tester = file.find("tester");
  const SharedSettings shared = tester ? read_tester(*tester, folder, bench) : SharedSettings();
  for (const Role role : all_roles) read_devices(file, role, folder, shared, bench);

  if (bench.has_real_switch() && bench.devices.size() > 1) {
    file.refuse(
        "has a real switch, which takes both of the tester's ports, and other roles; give it a "
        "bench of its own");
  }

  if (!shared.gateways.empty() && bench.has_real_host() && bench.limits.direct_cable) {
    bench.limits.direct_cable = false;
    bench.in_place_reason = "it has a tester.gateway";
  }
  if (const auto expect = file.find("expect")) bench.criteria = read_criteria(*expect, folder);
  return bench;
}

Bench read_bench_at(const Setting& file, const std::string& path) {
  std::filesystem::path bench_path(path);
  Bench bench = read_bench(file, bench_path.parent_path().string());
  if (bench.card.calibration.empty())
    bench.card.calibration = bench_path.replace_extension(".calibration.toml");
  note_named_files(bench);
  return bench;
}

Bench read_bench(const std::string& path) {
  const std::string text = read_text_file(path);
  Bench bench = read_bench_at(Setting::parse(text, path), path);
  bench.text = text;
  return bench;
}

}  // namespace rocelab
