#include "fabric/planning/costs.hpp"

#include "common/config/setting.hpp"

namespace rocelab::fabric {

Prices read_prices(const Source& source) {
  const Setting file = Setting::parse(source.text, source.path);
  check_format(file);
  Words keys = Prices::part_names();
  keys.insert(keys.end(), {"format", "currency"});
  file.allow_only(keys);
  Prices prices{source.path, file.require("currency", "\"USD\"").text()};
  for (std::size_t part = 0; part < prices.parts.size(); ++part) {
    const Setting table = file.require(keys[part], "{ cost = 100, watts = 1 }");
    table.allow_only({"cost", "watts", "cost_per_100g", "watts_per_100g"});
    const auto number = [&](const char* key) {
      const std::optional<Setting> value = table.find(key);
      return value ? value->parsed(
                         [](const std::string& text) { return parse_number(text, 0, 1e12); })
                   : 0;
    };
    prices.parts.at(part) = {{number("cost"), number("watts")},
                             {number("cost_per_100g"), number("watts_per_100g")}};
  }
  return prices;
}

Bill bill_for(const Topology& topology, const Prices& prices) {
  using Part = Prices::Part;
  Bill bill;
  const auto add = [&](Part part, double rate_100g) {
    const auto& [per_part, per_100g] = prices.parts.at(static_cast<std::size_t>(part));
    bill.cost += per_part.cost + per_100g.cost * rate_100g;
    bill.watts += per_part.watts + per_100g.watts * rate_100g;
  };
  for (Node node = 0; node < topology.nodes(); ++node) {
    double total_rate_100g = 0;
    for (const Link link : topology.out_links(node)) {
      if (topology.is_in_server(link)) continue;
      const double rate_100g = topology.capacity_of(link) / bytes_per_ns(gbps(100));
      total_rate_100g += rate_100g;
      add(node < topology.gpus() ? Part::gpu_port : Part::switch_port, rate_100g);
      if (link % 2 == 0) add(Part::cable, rate_100g);
      if (topology.cables()[link / 2].through_ocs) add(Part::ocs_port, rate_100g);
    }
    if (topology[node].kind == NodeKind::fabric_switch) add(Part::network_switch, total_rate_100g);
  }
  return bill;
}

}  // namespace rocelab::fabric
