#include "workflows/catalogue/trait_documents.hpp"

#include <algorithm>

#include "traits/profile.hpp"
#include "traits/survey_json.hpp"

namespace rocelab {
namespace {

std::string range_text(const Declaration& declared) {
  const auto text = [&](const Value& value) { return to_text(declared, value); };
  if (has_type<ChoiceSet>(declared)) return "a list of any of " + join(declared.choices, ", ");
  if (has_type<Choice>(declared)) return one_of(declared.choices);
  if (std::holds_alternative<Flag>(declared.range.low)) return "true or false";
  if (std::holds_alternative<Dscps>(declared.range.low)) return "any list";
  return fmt::format("{} to {}{}", text(declared.range.low), text(declared.range.high),
                     declared.range_includes_beyond ? ", or " + text(Beyond{}) : "");
}

std::string tolerance_text(const Declaration& declared) {
  const auto& [percent, margin] = declared.tolerance;
  Words parts;
  if (percent > 0) parts.push_back(fmt::format("{}%", percent));
  if (magnitude(margin).value_or(0) > 0) parts.push_back(to_text(declared, margin));
  return parts.empty() ? "exact" : join(parts, " + ");
}

Words traits_that_hide(const Declaration& declared) {
  Words names;
  for (const Hiding& rule : declared.hidden) {
    for (const Trait trait : rule.by) {
      if (!has(names, name_of(trait))) names.push_back(name_of(trait));
    }
  }
  return names;
}

std::vector<const ProfileFile*> fault_profiles_with(Trait trait) {
  std::vector<const ProfileFile*> files;
  for (const ProfileFile& file : built_in_profiles()) {
    if (file.is_fault() && file.stated.contains(trait)) files.push_back(&file);
  }
  return files;
}

Json json_of(const Declaration& declared) {
  Words faults;
  for (const ProfileFile* file : fault_profiles_with(declared)) faults.push_back(file->name);

  return {{"role", name_of(declared.role)},
          {"meaning", declared.meaning},
          {"reference", json_of(declared, declared.reference)},
          {"range", json_of(declared, declared.range)},
          {"choices", declared.choices},
          {"tolerance", tolerance_text(declared)},
          {"hidden_by", traits_that_hide(declared)},
          {"setting", unless_empty(declared.vendor_setting)},
          {"profiles", faults}};
}

TraitList declarations_of(const std::vector<Role>& roles) {
  TraitList chosen;
  std::ranges::copy_if(all_traits(), std::back_inserter(chosen), [&](const Declaration& one) {
    return std::ranges::count(roles, one.role) > 0;
  });
  return chosen;
}

std::string traits_in_markdown(const std::vector<Role>& roles) {
  std::string text = "| Trait | Reference | Range | Tolerance | It is |\n|---|---|---|---|---|\n";
  for (const Declaration& declared : declarations_of(roles)) {
    text += fmt::format("| `{}` | {} | {} | {} | {} |\n", name_of(declared),
                        to_text(declared, declared.reference), range_text(declared),
                        tolerance_text(declared), declared.meaning);
  }
  return text;
}

}  // namespace

Document list_traits(const std::vector<Role>& roles, bool as_markdown) {
  Document document;
  Table table{{"trait", "reference", "meaning"}};
  for (const Declaration& declared : declarations_of(roles)) {
    document.json["declarations"][name_of(declared)] = json_of(declared);
    table.add(
        {name_of(declared), to_text(declared, declared.reference), std::string(declared.meaning)});
  }

  if (as_markdown) return document.verbatim(traits_in_markdown(roles));
  return document.table(table).section().paragraph("rocelab explain TRAIT says more.");
}

Document explain_trait(Trait trait) {
  const Declaration& declared = declaration(trait);
  std::vector<Words> rows{{"reference", to_text(trait, declared.reference)},
                          {"range", range_text(declared)},
                          {"tolerance", tolerance_text(declared)}};
  if (const Words hiding = traits_that_hide(declared); !hiding.empty())
    rows.push_back({"may be hidden by", one_of(hiding)});
  if (const std::string_view setting = declaration(trait).vendor_setting; !setting.empty())
    rows.push_back({"set by", std::string(setting)});
  for (const ProfileFile* file : fault_profiles_with(trait))
    rows.push_back({"known fault", fmt::format("{}: {}", file->name, file->summary)});
  Document document{.json = {{"trait", name_of(trait)}}};
  document.json.update(json_of(declared));
  document.set_headline("{} is {}.", name_of(trait), declared.meaning);
  document.section().facts(rows);
  return document.section().paragraph("To measure it: rocelab probe BENCH {}", name_of(trait));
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
    for (const Declaration& declared : declarations_of({role})) {
      // A list, a flag and a plain number are written in TOML as they are in JSON.
      const bool is_like_json = is_set_valued(declared) || has_type<Flag>(declared) ||
                                has_type<Count>(declared) || has_type<Share>(declared);
      const Json value = is_like_json ? json_of(declared, declared.reference)
                                      : Json(to_text(declared, declared.reference));
      text += fmt::format("# {:<32} # {}\n", fmt::format("{} = {}", declared.key, value.dump()),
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
