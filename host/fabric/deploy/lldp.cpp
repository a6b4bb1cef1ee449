#include "fabric/deploy/lldp.hpp"

#include <filesystem>

#include "common/config/json.hpp"
#include "common/files.hpp"
#include "fabric/formats/csv_reader.hpp"
#include "fabric/formats/formats.hpp"

namespace rocelab::fabric {
namespace {

using Table = std::vector<LldpNeighbour>;

/// lldpctl's json0 format wraps every value in an array. This returns the value in either format.
const Json& unwrapped(const Json& json) {
  return json.is_array() && !json.empty() ? json.front() : json;
}

std::string text_at(const Json& parent, const char* key) {
  if (!parent.contains(key)) return "";
  const Json& value = unwrapped(parent.at(key));
  return value.is_object() ? value.value("value", "") : value.get<std::string>();
}

void add_json_neighbour(const std::string& port, const Json& entry, Table& table) {
  const Json& chassis = unwrapped(entry.at("chassis"));
  const Json& peer_port = unwrapped(entry.at("port"));
  // The json format, unlike json0, nests the chassis under its name if it has one.
  const std::string peer =
      chassis.contains("id") || chassis.empty() ? text_at(chassis, "name") : chassis.begin().key();
  table.push_back({port, peer, text_at(peer_port, "id"), text_at(peer_port, "descr")});
}

Table from_json(const Source& source) {
  constexpr const char* cure = "save the output of lldpctl -f json";
  const Json json = parse_json(source.text, source.path, cure);
  Table table;
  try {
    const Json interfaces = unwrapped(json.at("lldp")).value("interface", Json::array());
    for (const Json& entry : interfaces.is_array() ? interfaces : Json::array({interfaces})) {
      if (entry.contains("chassis")) {
        add_json_neighbour(entry.at("name"), entry, table);
        continue;
      }
      for (const auto& [port, named] : entry.items()) add_json_neighbour(port, named, table);
    }
  } catch (const Json::exception&) {
    throw InputError("{}: is not a table of neighbours; {}", source.path, cure);
  }
  return table;
}

/// Parses lines such as "lldp.swp1.chassis.name=leaf0". A `via` key starts a new neighbour.
Table from_keyvalue(const Source& source) {
  Table table;
  for (const std::string_view line : lines_of(source.text)) {
    const std::string_view key = trim(line.substr(0, line.find('=')));
    const Words parts = split(key, '.');
    if (parts.size() < 3 || parts[0] != "lldp" || key.size() == trim(line).size()) continue;
    if (table.empty() || table.back().port != parts[1] || parts[2] == "via")
      table.push_back({parts[1]});
    const std::string value(trim(line.substr(line.find('=') + 1)));
    if (parts.size() != 4) continue;
    if (key.ends_with(".chassis.name")) table.back().peer = value;
    if (parts[2] == "port" &&
        (parts[3] == "ifname" || parts[3] == "local" || parts[3] == "ifalias" || parts[3] == "mac"))
      table.back().peer_port_id = value;
    if (key.ends_with(".port.descr")) table.back().peer_port_description = value;
  }
  return table;
}

Table from_plain(const Source& source) {
  Table table;
  for (const std::string_view line : lines_of(source.text)) {
    const Words words = words_of(line);
    if (words.size() < 2) continue;
    if (words[0] == "Interface:") table.push_back({words[1].substr(0, words[1].find(','))});
    if (table.empty()) continue;
    if (words[0] == "SysName:") table.back().peer = words[1];
    if (words[0] == "PortID:") table.back().peer_port_id = words.back();
    if (words[0] == "PortDescr:") table.back().peer_port_description = words[1];
  }
  return table;
}

Table from_sonic(const Source& source) {
  Table table;
  bool is_past_header = false;
  for (const std::string_view line : lines_of(source.text)) {
    const Words words = words_of(line);
    if (words.size() < 3 || words[0].starts_with('-') || words[0] == "Total") continue;
    if (is_past_header) table.push_back({words[0], words[1], words[2], words.back()});
    is_past_header = is_past_header || words[0] == "LocalPort";
  }
  return table;
}

Table table_in(const Source& source) {
  const auto mentions = [&](const char* text) {
    return source.text.find(text) != std::string::npos;
  };
  if (trim(source.text).starts_with('{')) return from_json(source);
  if (mentions("LLDP neighbors") || mentions("Interface:")) return from_plain(source);
  if (mentions("LocalPort")) return from_sonic(source);
  // The keyvalue format is an empty file if there are no neighbours.
  if (trim(source.text).empty() || mentions("lldp.")) return from_keyvalue(source);
  throw InputError(
      "{}: is not a table of neighbours; save the output of lldpctl, or of show lldp table",
      source.path);
}

}  // namespace

std::string short_name(std::string_view host) { return lowercase(host.substr(0, host.find('.'))); }

std::map<std::string, Table> read_lldp(const std::string& path) {
  namespace fs = std::filesystem;
  std::map<std::string, Table> tables;
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    read_csv(path, read_source(path).text, {"node", "port", "peer", "peer_port"},
             [&](const CsvRow& row) {
               const auto cell = [&](const char* column) {
                 return row.required(column, row.text(column));
               };
               tables[short_name(cell("node"))].push_back(
                   {cell("port"), cell("peer"), cell("peer_port")});
             });
    return tables;
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    const std::string node = short_name(entry.path().filename().string());
    if (!entry.is_regular_file(error) || node.empty()) continue;
    if (!tables.try_emplace(node, table_in({entry.path(), read_text_file(entry.path())})).second)
      throw InputError("{}: has two files for {}; keep one", path, node);
  }
  return tables;
}

}  // namespace rocelab::fabric
