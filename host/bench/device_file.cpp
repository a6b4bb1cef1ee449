#include "bench/device_file.hpp"

#include <algorithm>

#include "testbed/real/sysfs.hpp"
#include "traits/personality_file.hpp"

namespace rocelab {
namespace {

sim::DeviceModel read_model(const Setting& table, Role role, const std::string& folder) {
  sim::DeviceModel model;
  if (const auto name = table.find("model")) {
    const std::optional<Setting> device_name = table.find("name");
    const DeviceId id = DeviceId::of(role, device_name ? device_name->text() : "");
    model.personality = name->parsed(
        [&](const std::string& text) { return read_standard(text, folder).personality_for(id); });
  }
  if (const auto after = table.find("hang_after")) model.hang_after = after->duration();
  if (const auto jitter = table.find("jitter")) model.jitter = jitter->duration({}, 1ms);
  if (const auto load = table.find("load")) {
    model.load = load->share();
    if (model.load > 0.95)
      load->refuse("leaves too little for the bench's own frames; use 0.95 or less");
  }
  read_personality(table, role, model.personality);
  return model;
}

/// Reads an RDMA device's name. ssh passes it to a shell, so shell metacharacters are refused.
std::string read_device_name(const Setting& setting) {
  const std::string name = setting.text();
  if (!is_plain_name(name))
    setting.refuse(
        "is not the name of an RDMA device; use one that ibv_devices lists, as in \"mlx5_0\"");
  return name;
}

/// Reads a `qp` table, which describes a QP that the user's own program has created.
QpKey read_given_qp(const Setting& table, const IpAddress& address) {
  table.allow_only({"number", "first_psn", "rkey", "buffer", "reads"}, "a key of a QP");
  QpKey key{.qp = static_cast<Qpn>(table.require("number", "0x11").integer(2, Psn::modulus - 1)),
            .ip = address};
  table.read("first_psn", key.first_psn, 0, Psn::modulus - 1);
  table.read("rkey", key.rkey, 0, 0xffff'ffff);
  table.read("buffer", key.address, 0, std::numeric_limits<std::int64_t>::max());
  table.read("reads", key.reads, 1, 255);
  return key;
}

HostSettings read_real_host(const Setting& table, const SharedSettings& shared,
                            const Bench& bench) {
  HostSettings host = shared.host;
  host.place = table.place();
  const Setting address = table.require("address", "\"192.0.2.1\"");
  host.address = address.parsed(IpAddress::parse);
  if (std::ranges::find(bench.addresses, host.address) != bench.addresses.end())
    address.refuse("is also the tester's; give the tester an address that nobody else has");
  const auto of_host_ip_version = [&](const std::vector<IpAddress>& addresses, const char* key) {
    const auto found = std::ranges::find(addresses, host.address.version(), &IpAddress::version);
    if (found == addresses.end())
      address.refuse("tester.{} has no address of this IP version; add one", key);
    return *found;
  };
  host.tester = of_host_ip_version(bench.addresses, "address");
  if (!shared.gateways.empty()) host.gateway = of_host_ip_version(shared.gateways, "gateway");

  if (const auto launch = table.find("launch")) {
    if (!launch->is_list()) launch->refuse(R"(must be a list of words, as in ["ssh", "host-a"])");
    if (table.find("qp"))
      launch->refuse("nothing is launched where the QPs are given; keep one of `launch` and `qp`");
    Words& words = host.launch.emplace();
    for (const Setting& word : launch->items()) words.push_back(word.text());
  }
  if (const auto device = table.find("device")) host.device = read_device_name(*device);
  table.read("gid_index", host.gid_index, 0, HostSettings::last_gid_index);
  for (const Setting& qp : table.all("qp")) host.given.push_back(read_given_qp(qp, host.address));
  return host;
}

bool is_real_switch(const Setting& table) {
  const std::optional<Setting> real = table.find("real");
  if (!real || !real->boolean()) return false;
  table.allow_only({"real"}, "a key of a real switch");
  return true;
}

RealSwitch read_real_switch(const Setting& table, const SharedSettings& shared,
                            const Bench& bench) {
  const auto one_for_each_port = [&](const std::vector<IpAddress>& addresses) {
    return addresses.size() == 2 && addresses[0].version() == bench.addresses[0].version() &&
           addresses[1].version() == bench.addresses[0].version();
  };
  if (!shared.gateways.empty() &&
      !(one_for_each_port(bench.addresses) && one_for_each_port(shared.gateways))) {
    table.refuse(
        "is a router, since the tester has a gateway; give tester.address and tester.gateway two "
        "addresses each, one for each port, all of one IP version");
  }
  return {shared.gateways};
}

}  // namespace

Rate read_link_rate(const Setting& setting) {
  const Rate rate = setting.rate();
  if (rate < gbps(1) || rate > gbps(800))
    setting.refuse("is {}; use 1Gbps to 800Gbps", to_text(rate));
  return rate;
}

bool is_real_host(const Setting& table, Role role) {
  if (table.find("design")) return false;
  const bool is_host = role != Role::network_switch;
  Words model_keys = personality_keys(role);
  model_keys.insert(model_keys.end(), {"model", "jitter", "hang_after"});
  model_keys.emplace_back(is_host ? "rate" : "load");
  const Words real_keys{"address", "launch", "device", "gid_index", "qp"};
  Words keys = model_keys;
  keys.insert(keys.end(), real_keys.begin(), real_keys.end());
  keys.insert(keys.end(), {is_host ? "name" : "real", "design"});
  table.allow_only(keys, "a trait or a key");

  const auto present = [&](const std::string& key) { return table.find(key).has_value(); };
  const auto real_key = std::ranges::find_if(real_keys, present);
  if (real_key == real_keys.end()) return false;
  if (!is_host) table.refuse("`{}` is for a host; a real switch takes only real = true", *real_key);
  if (const auto model_key = std::ranges::find_if(model_keys, present);
      model_key != model_keys.end())
    table.refuse("has both `{}`, for a real host, and `{}`, for a simulated one; keep one kind",
                 *real_key, *model_key);
  return true;
}

Device read_device(const Setting& table, Role role, const std::string& folder,
                   const SharedSettings& shared, const Bench& bench) {
  Device device;
  if (const std::optional<Setting> design = table.find("design")) {
    table.allow_only(role == Role::network_switch ? Words{"design", "parameters"}
                                                  : Words{"design", "parameters", "name", "rate"},
                     "a key of a design");
    device.kind = sim::DesignLibrary(*design, folder, table.find("parameters"), role);
  } else if (is_real_host(table, role)) {
    device.kind = read_real_host(table, shared, bench);
  } else if (is_real_switch(table)) {
    device.kind = read_real_switch(table, shared, bench);
  } else {
    device.kind = read_model(table, role, folder);
  }
  if (const auto name = table.find("name")) device.name = name->text();
  if (const auto rate = table.find("rate")) device.rate = read_link_rate(*rate);
  return device;
}

}  // namespace rocelab
