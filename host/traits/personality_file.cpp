#include "traits/personality_file.hpp"

#include "traits/mechanism.hpp"

namespace rocelab {
namespace {

void read_trait(const Setting& setting, Trait trait, std::string_view unit,
                Personality& personality) {
  Words parts;
  for (const Setting& part : is_set_valued(trait) ? setting.items() : std::vector{setting})
    parts.push_back(with_unit(part, unit));
  at_place(setting.place(), [&] {
    const Value value = parse_value(trait, join(parts, ","));
    check_in_range(trait, value);
    personality.set(trait, value);
  });
}

/// Reads either the presets or all the other model settings, as `is_preset` selects.
void read_model_settings(const Setting& table, Role role, bool is_preset,
                         Personality& personality) {
  for (const Mechanism& mechanism : mechanisms()) {
    for (const Mechanism::ModelSetting& setting : mechanism.settings) {
      if (setting.role != role || setting.is_preset != is_preset) continue;
      if (const auto value = table.find(setting.key)) setting.read(*value, personality);
    }
  }
}

}  // namespace

std::string with_unit(const Setting& setting, std::string_view unit) {
  return setting.parsed([&](std::string_view text) {
    const bool is_bare_number =
        trim(text).find_first_not_of("0123456789.") == std::string_view::npos;
    return fmt::format("{}{}", trim(text), is_bare_number ? unit : "");
  });
}

Words personality_keys(Role role) {
  Words keys = trait_keys(role);
  for (const Declaration& declared : all_traits()) {
    if (declared.role == role && declared.alias) keys.emplace_back(declared.alias->key);
  }
  for (const Mechanism& mechanism : mechanisms()) {
    for (const Mechanism::ModelSetting& setting : mechanism.settings) {
      if (setting.role == role) keys.emplace_back(setting.key);
    }
  }
  return keys;
}

void read_personality(const Setting& table, Role role, Personality& personality) {
  read_model_settings(table, role, true, personality);
  for (const Declaration& declared : all_traits()) {
    if (declared.role != role) continue;
    const std::optional<Setting> setting = table.find(declared.key);
    if (setting) read_trait(*setting, declared, "", personality);
    if (!declared.alias) continue;
    if (const std::optional<Setting> aliased = table.find(declared.alias->key)) {
      if (setting) aliased->refuse(R"(is another name for "{}"; keep one)", declared.key);
      read_trait(*aliased, declared, declared.alias->unit, personality);
    }
  }
  read_model_settings(table, role, false, personality);
  for (const Mechanism& mechanism : mechanisms()) {
    if (mechanism.check != nullptr) mechanism.check(table, role, personality);
  }
}

void check_depth_order(const Setting& table, const Personality& personality, Trait lower,
                       Trait upper, bool may_be_equal) {
  const std::optional<Bytes> low = personality.depth(lower);
  const std::optional<Bytes> high = personality.depth(upper);
  if (!low || !high || *low < *high || (may_be_equal && *low == *high)) return;
  table.refuse(R"("{}" is {} and "{}" is {}; make the first the smaller)", declaration(lower).key,
               to_text(*low), declaration(upper).key, to_text(*high));
}

}  // namespace rocelab
