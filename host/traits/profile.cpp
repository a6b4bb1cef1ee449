#include "traits/profile.hpp"

#include <algorithm>

namespace rocelab {
namespace {

Expectation read_expectation(const Setting& setting, Trait trait) {
  if (std::holds_alternative<Dscps>(declaration(trait).reference)) {
    Dscps set;
    for (const Setting& dscp : setting.items()) set.bits |= std::uint64_t{1} << dscp.integer(0, 63);
    return {{set, set}};
  }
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

Trait read_trait(const Setting& name) {
  Words names;
  for (const Declaration& declared : declarations()) names.push_back(name_of(declared.trait));
  return declarations()[name.choice(names)].trait;
}

std::optional<Value> read_value(const Setting& table, const char* key, Trait trait) {
  const std::optional<Setting> setting = table.find(key);
  if (!setting) return {};
  return setting->parsed([&](std::string_view text) { return parse_value(trait, text); });
}

void read_limit(const Setting& table, Profile& profile) {
  table.allow_only({"trait", "is", "min", "max", "at_link_rate", "source"}, "a key of a limit");
  const Trait trait = read_trait(table.require("trait", "\"receiver.nak_delay\""));
  const Value& kind = declaration(trait).range.low;
  const std::optional<Value> only = read_value(table, "is", trait);
  const std::optional<Value> least = read_value(table, "min", trait);
  const std::optional<Value> most = read_value(table, "max", trait);
  if (only.has_value() == (least || most) || (!only && !magnitude(kind)))
    table.refuse("needs either is, or for a quantity min or max; correct it");

  Expectation limit{.limit_source = table.require("source", "\"our own\"").text()};
  limit.range = only ? Range{*only, *only}
                     : Range{least.value_or(with_magnitude(kind, 0)), most.value_or(Beyond{})};
  if (limit.range.low > limit.range.high) table.refuse("has its min above its max; swap them");
  if (const auto rate = table.find("at_link_rate")) limit.at_link_rate = rate->rate();
  if (!profile.emplace(trait, std::move(limit)).second)
    table.refuse("{} is already in this profile; keep one", name_of(trait));
}

void read_allowance(const Setting& table, std::map<Trait, Allowance>& allowances) {
  table.allow_only({"traits", "as", "above", "reason"}, "a key of an allowance");
  const Words kinds{"design choice", "setting"};
  for (const Setting& name : table.require("traits", "[\"receiver.cnp_interval\"]").items()) {
    const Trait trait = read_trait(name);
    allowances[trait] = {kinds[table.require("as", "\"setting\"").choice(kinds)],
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
    // A standard's bounds are met exactly by a device, and only nearly by a measurement of it.
    for (auto& entry : file.stated) entry.second.nominal = true;
  }
  std::ranges::stable_partition(files, std::not_fn(&ProfileFile::is_fault));
  return files;
}

}  // namespace

Profile read_expectations(const Setting& table) {
  Profile profile;
  for (const Declaration& declared : declarations()) {
    const std::optional<Setting> role = table.find(name_of(declared.role));
    if (!role) continue;
    role->allow_only(trait_keys(declared.role), "a trait");
    if (const auto setting = role->find(declared.key))
      profile[declared.trait] = read_expectation(*setting, declared.trait);
  }
  return profile;
}

Profile ProfileFile::profile() const {
  Profile all = stated;
  if (!others_are_reference) return all;
  Personality network_switch;
  if (const auto xoff = stated.find(Trait::switch_pfc_xoff); xoff != stated.end())
    network_switch.set(xoff->first, nearest_to_reference(xoff->first, xoff->second));
  for (const Declaration& declared : declarations()) {
    const Trait trait = declared.trait;
    const bool scales = trait == Trait::switch_ecn_kmin || trait == Trait::switch_ecn_kmax ||
                        trait == Trait::switch_pfc_xon;
    const std::optional<Bytes> depth = scales ? network_switch.depth(trait) : std::nullopt;
    const Value value = depth ? Value(*depth) : declared.reference;
    all.insert({trait, {{value, value}}});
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
                      .through_os = measurement.through_os};
  }
  return profile;
}

}  // namespace rocelab
