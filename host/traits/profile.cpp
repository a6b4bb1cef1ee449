#include "traits/profile.hpp"

#include <algorithm>

namespace rocelab {
namespace {

/// Reads one value, a list of a minimum and a maximum, or the members of a set.
Expectation read_expectation(const Setting& setting, Trait trait) {
  if (has_type<Dscps>(trait)) {
    Dscps set;
    for (const Setting& dscp : setting.items()) set.bits |= std::uint64_t{1} << dscp.integer(0, 63);
    return {{set, set}};
  }
  if (has_type<ChoiceSet>(trait)) {
    ChoiceSet set;
    for (const Setting& name : setting.items()) set.add({name.choice(declaration(trait).choices)});
    return {{set, set}};
  }
  std::vector<Value> ends;
  for (const Setting& end : setting.items()) {
    ends.push_back(end.parsed([&](std::string_view text) { return parse_value(trait, text); }));
  }
  if (ends.empty() || ends.size() > 2)
    setting.refuse("must be one value, or a list of a minimum and a maximum");
  if (ends.front() > ends.back() && declaration(trait).choices.empty()) {
    setting.refuse("has its maximum before its minimum; swap them");
  }
  const auto [low, high] = std::ranges::minmax(ends);
  return {.range = {low, high}, .nominal = ends.size() == 1};
}

Trait read_trait(const Setting& name) { return all_traits()[name.choice(trait_names())]; }

std::optional<Value> read_value(const Setting& table, const char* key, Trait trait) {
  const std::optional<Setting> setting = table.find(key);
  if (!setting) return {};
  return setting->parsed([&](std::string_view text) { return parse_value(trait, text); });
}

/// Reads one [[limit]] table into `profile`.
void read_limit(const Setting& table, Profile& profile) {
  table.allow_only({"trait", "is", "min", "max", "at_link_rate", "source"}, "a key of a limit");
  const Trait trait = read_trait(table.require("trait", "\"receiver.nak_delay\""));
  // Only the type of this value is used.
  const Value& prototype = declaration(trait).range.low;
  const std::optional<Value> exact = read_value(table, "is", trait);
  const std::optional<Value> min = read_value(table, "min", trait);
  const std::optional<Value> max = read_value(table, "max", trait);
  // A limit has "is" or bounds, but not both. Only a quantity can have bounds.
  if (exact.has_value() == (min || max) || (!exact && !magnitude(prototype)))
    table.refuse(R"(needs either the key "is", or (for a quantity) "min" or "max"; correct it)");

  Expectation limit{.limit_source = table.require("source", "\"our own\"").text()};
  limit.range = exact ? Range{*exact, *exact}
                      : Range{min.value_or(with_magnitude(prototype, 0)), max.value_or(Beyond{})};
  if (limit.range.low > limit.range.high)
    table.refuse(R"(has its "min" above its "max"; swap them)");
  if (const auto rate = table.find("at_link_rate")) limit.at_link_rate = rate->rate();
  if (!profile.emplace(trait, std::move(limit)).second)
    table.refuse("{} is already in this profile; keep one", name_of(trait));
}

void read_allowance(const Setting& table, std::map<Trait, Allowance>& allowances) {
  table.allow_only({"traits", "as", "above", "reason"}, "a key of an allowance");
  const Words allowance_kinds{"design choice", "setting"};
  for (const Setting& name : table.require("traits", "[\"receiver.cnp_interval\"]").items()) {
    const Trait trait = read_trait(name);
    allowances[trait] = {
        allowance_kinds[table.require("as", "\"setting\"").choice(allowance_kinds)],
        table.require("reason", "\"Our NICs are set so.\"").text(),
        read_value(table, "above", trait)};
  }
}

Value nearest_to_reference(Trait trait, const Expectation& expectation) {
  return std::clamp(declaration(trait).reference, expectation.range.low, expectation.range.high);
}

std::vector<ProfileFile> read_built_ins() {
  std::vector<ProfileFile> files;
  for (const auto& [path, text] : built_in_profile_texts()) {
    const std::string name = path.substr(0, path.rfind('.'));
    ProfileFile& file = files.emplace_back(read_profile(Setting::parse(text, name), name));
    // A device may sit exactly on a standard's bound, so allow for the error of measurement.
    for (auto& entry : file.stated) entry.second.nominal = true;
  }
  std::ranges::stable_partition(files, std::not_fn(&ProfileFile::is_fault));
  return files;
}

}  // namespace

Profile read_expectations(const Setting& table) {
  Profile profile;
  for (const Declaration& declared : all_traits()) {
    const std::optional<Setting> role = table.find(name_of(declared.role));
    if (!role) continue;
    role->allow_only(trait_keys(declared.role), "a trait");
    if (const auto setting = role->find(declared.key))
      profile[declared] = read_expectation(*setting, declared);
  }
  return profile;
}

Profile ProfileFile::profile() const {
  Profile all = stated;
  if (!others_are_reference) return all;
  Personality device;
  for (const auto& [trait, expectation] : stated)
    device.set(trait, nearest_to_reference(trait, expectation));
  for (const Declaration& declared : all_traits()) {
    const Value value =
        declared.scales_with ? device.depth(declared).value_or(Bytes()) : device[declared];
    all.insert({declared, {.range = {value, value}, .is_derived = declared.derived.has_value()}});
  }
  return all;
}

Personality ProfileFile::personality(Role role) const {
  Personality personality;
  for (const auto& [trait, expectation] : stated) {
    if (declaration(trait).role != role) continue;
    const Value value = nearest_to_reference(trait, expectation);
    at_place(name + ": " + name_of(trait), [&, own = trait] { check_in_range(own, value); });
    personality.set(trait, value);
  }
  return personality;
}

ProfileFile read_profile(const Setting& file, std::string name) {
  file.allow_only(
      {"format", "summary", "source", "others", "sender", "switch", "receiver", "limit", "allow"},
      "a key of a profile");
  check_format(file);
  ProfileFile read{.name = std::move(name), .stated = read_expectations(file)};
  if (const auto summary = file.find("summary")) read.summary = summary->text();
  if (const auto source = file.find("source")) read.source = source->text();
  if (const auto others = file.find("others"))
    read.others_are_reference = others->choice({"any", "reference"}) == 1;
  for (const Setting& limit : file.all("limit")) read_limit(limit, read.stated);
  for (const Setting& allowance : file.all("allow")) read_allowance(allowance, read.allowances);
  for (auto& [trait, expectation] : read.stated) {
    if (read.allowances.contains(trait)) expectation.ordinary_up_to = read.allowances[trait].above;
  }
  return read;
}

const std::vector<ProfileFile>& built_in_profiles() {
  static const std::vector<ProfileFile> all = read_built_ins();
  return all;
}

const ProfileFile* find_built_in(std::string_view name) {
  const auto found =
      std::ranges::find(built_in_profiles(), lowercase(trim(name)), &ProfileFile::name);
  return found == built_in_profiles().end() ? nullptr : &*found;
}

std::optional<Profile> built_in_profile(std::string_view name) {
  const ProfileFile* const file = find_built_in(name);
  return file == nullptr ? std::nullopt : std::optional(file->profile());
}

Profile profile_of(const Fingerprint& fingerprint) {
  Profile profile;
  for (const auto& [trait, measurement] : fingerprint) {
    if (!measurement.value) continue;
    profile[trait] = {.range = measurement.interval,
                      .measured = measurement.interval,
                      .through_os = measurement.through_os,
                      .responses = measurement.responses};
  }
  return profile;
}

}  // namespace rocelab
