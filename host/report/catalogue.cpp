#include "report/catalogue.hpp"

#include <algorithm>

#include "report/json.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

std::string range_text(const Declaration& declared) {
  const auto text = [&](const Value& value) { return to_text(declared.trait, value); };
  if (!declared.choices.empty()) return one_of(declared.choices);
  if (std::holds_alternative<Flag>(declared.range.low)) return "true or false";
  if (std::holds_alternative<Dscps>(declared.range.low)) return "any list";
  return fmt::format("{} to {}{}", text(declared.range.low), text(declared.range.high),
                     declared.range_includes_beyond ? ", or " + text(Beyond{}) : "");
}

std::string tolerance_text(const Declaration& declared) {
  const auto& [percent, margin] = declared.tolerance;
  Words parts;
  if (percent > 0) parts.push_back(fmt::format("{}%", percent));
  if (magnitude(margin).value_or(0) > 0) parts.push_back(to_text(declared.trait, margin));
  return parts.empty() ? "exact" : join(parts, " + ");
}

Words hiders_of(const Declaration& declared) {
  Words names;
  for (const Hiding& rule : declared.hidden) {
    for (const Trait trait : rule.by) {
      if (std::ranges::count(names, name_of(trait)) == 0) names.push_back(name_of(trait));
    }
  }
  return names;
}

std::vector<const ProfileFile*> faults_with(Trait trait) {
  std::vector<const ProfileFile*> files;
  for (const ProfileFile& file : built_in_profiles()) {
    if (file.is_fault() && file.stated.contains(trait)) files.push_back(&file);
  }
  return files;
}

Json json_of(const Declaration& declared) {
  Words faults;
  for (const ProfileFile* file : faults_with(declared.trait)) faults.push_back(file->name);
  const std::string_view setting = vendor_setting(declared.trait);
  return {{"role", name_of(declared.role)},
          {"meaning", declared.meaning},
          {"reference", json_of(declared.trait, declared.reference)},
          {"range", json_of(declared.trait, declared.range)},
          {"choices", declared.choices},
          {"tolerance", tolerance_text(declared)},
          {"hidden_by", hiders_of(declared)},
          {"setting", setting.empty() ? Json() : Json(setting)},
          {"profiles", faults}};
}

std::vector<Declaration> of_roles(const std::vector<Role>& roles) {
  std::vector<Declaration> chosen;
  std::ranges::copy_if(declarations(), std::back_inserter(chosen), [&](const Declaration& one) {
    return std::ranges::count(roles, one.role) > 0;
  });
  return chosen;
}

}  // namespace

Document list_traits(const std::vector<Role>& roles) {
  Json json{{"format", format_version}};
  std::vector<Words> rows{{"trait", "reference", "meaning"}};
  for (const Declaration& declared : of_roles(roles)) {
    json["declarations"][name_of(declared.trait)] = json_of(declared);
    rows.push_back({name_of(declared.trait), to_text(declared.trait, declared.reference),
                    std::string(declared.meaning)});
  }
  return {table(rows) + "\nrocelab explain TRAIT says more.\n", dump(json)};
}

std::string traits_in_markdown(const std::vector<Role>& roles) {
  std::string text = "| Trait | Reference | Range | Tolerance | It is |\n|---|---|---|---|---|\n";
  for (const Declaration& declared : of_roles(roles)) {
    text += fmt::format("| `{}` | {} | {} | {} | {} |\n", name_of(declared.trait),
                        to_text(declared.trait, declared.reference), range_text(declared),
                        tolerance_text(declared), declared.meaning);
  }
  return text;
}

Document explain_trait(Trait trait) {
  const Declaration& declared = declaration(trait);
  std::vector<Words> rows{{"reference", to_text(trait, declared.reference)},
                          {"range", range_text(declared)},
                          {"tolerance", tolerance_text(declared)}};
  if (const Words hiders = hiders_of(declared); !hiders.empty())
    rows.push_back({"may be hidden by", one_of(hiders)});
  if (const std::string_view setting = vendor_setting(trait); !setting.empty())
    rows.push_back({"set by", std::string(setting)});
  for (const ProfileFile* file : faults_with(trait))
    rows.push_back({"known fault", fmt::format("{}: {}", file->name, file->summary)});
  Json json{{"format", format_version}, {"trait", name_of(trait)}};
  json.update(json_of(declared));
  return {fmt::format("{0} is {1}.\n\n{2}\nTo measure it: rocelab probe BENCH {0}\n",
                      name_of(trait), declared.meaning, table(rows)),
          dump(json)};
}

std::string commented_bench() {
  std::string text =
      R"(# A bench says what is under test, and what is expected of it. A role that is left out is not tested.
# As it stands, these devices are simulated and healthy. Change a trait, and then try:
#     rocelab localize THIS_FILE --engine model
format = 1

[link]
rate = "100Gbps"
delay = "0ns"  # of each cable, one way; about 5ns a metre

# Real hosts need the tester's own place on their network.
# [tester]
# engine = "rtl"           # or "xrt" for an Alveo card, or "dpdk" with device = "0000:3b:00.0"
# interface = "eth1"
# address = "192.0.2.10"   # its RoCE address, which nobody else has
# control = "192.0.2.254"  # where perftest's TCP exchange reaches this machine
# These keep a live fabric safe. rocelab probe THIS_FILE --dry-run lists what would be sent.
# in_place = true          # a switch lies between the tester and the hosts; a gateway implies it
# max_rate = "1Gbps"       # the most that the tester sends, or "unlimited"; required in place
# dscp = 26                # keeps all of the tester's traffic in one class
# allow_stalls = false     # true lets it send pause frames and RNR NAKs, which can stall a port
)";
  for (const Role role : all_roles) {
    text += fmt::format(
        "\n[{}]\nmodel = \"reference\"  # rocelab profiles lists the others\n# Or, instead of a "
        "model:\n",
        name_of(role));
    text += role == Role::network_switch ? "#   real = true\n"
                                         : fmt::format(
                                               "#   address = \"192.0.2.{}\"\n#   launch = "
                                               "[\"ssh\", \"{}-host\"]\n#   device = \"mlx5_0\"\n",
                                               role == Role::sender ? 1 : 2, name_of(role));
    text += "# Or your own RTL:\n#   design = \"build/my_design.so\"\n# A model's traits:\n";
    for (const Declaration& declared : of_roles({role})) {
      const std::string value = to_text(declared.trait, declared.reference);
      const bool is_bare = std::holds_alternative<Dscps>(declared.reference) ||
                           std::holds_alternative<Flag>(declared.reference) ||
                           std::holds_alternative<Count>(declared.reference) ||
                           std::holds_alternative<Share>(declared.reference);
      text += fmt::format("# {:<32} # {}\n",
                          fmt::format("{0} = {1}{2}{1}", declared.key, is_bare ? "" : "\"", value),
                          declared.meaning);
    }
  }
  return text + R"(
# [expect]
# profile = "reference"  # or "typical" or "spec", or the path of a known-good device's result
# receiver.nak_delay = ["1us", "4us"]
)";
}

}  // namespace rocelab
