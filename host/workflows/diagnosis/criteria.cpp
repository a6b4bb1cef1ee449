#include "workflows/diagnosis/criteria.hpp"

#include <filesystem>

namespace rocelab {
namespace {

double parse_percentage(std::string_view text) {
  if (!trim(text).ends_with('%'))
    throw InputError(R"("{}" is not a percentage; use one, as in "10%")", text);
  return parse_share(text);
}

std::variant<double, Value> parse_margin(Trait trait, std::string_view text) {
  if (!magnitude(declaration(trait).range.low))
    throw InputError("{} is not numeric, so it takes no margin; waive it instead", name_of(trait));
  if (trim(text).ends_with('%')) return parse_percentage(text);
  const Value amount = parse_value(trait, text);
  if (!magnitude(amount)) throw InputError(R"("{}" is not a number; waive the trait)", text);
  return amount;
}

/// Scales an expectation that was stated for one link rate to the actual rate.
Expectation scaled_to(Rate link, Expectation expectation) {
  if (!expectation.at_link_rate) return expectation;
  const double factor = static_cast<double>(link.bits_per_second) /
                        static_cast<double>(expectation.at_link_rate->bits_per_second);
  for (Value* const end : {&expectation.range.low, &expectation.range.high}) {
    if (const std::optional<double> size = magnitude(*end))
      *end = with_magnitude(*end, *size * factor);
  }
  return expectation;
}

void read_margins(const Setting& table, Margins& margins) {
  table.allow_only({"sender", "switch", "receiver"}, "a role");
  for (const Declaration& declared : all_traits()) {
    const std::optional<Setting> role = table.find(name_of(declared.role));
    if (!role) continue;
    role->allow_only(trait_keys(declared.role), "a trait");
    if (const auto setting = role->find(declared.key)) {
      margins.per_trait[declared] =
          setting->parsed([&](std::string_view text) { return parse_margin(declared, text); });
    }
  }
}

}  // namespace

void Margins::add(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    general = parse_percentage(text);
    return;
  }
  const Trait trait = all_traits()[choose(trim(text.substr(0, equals)), trait_names())];
  per_trait[trait] = parse_margin(trait, text.substr(equals + 1));
}

Expectation Margins::widen(Trait trait, Expectation expectation) const {
  const auto found = per_trait.find(trait);
  const bool is_count = std::holds_alternative<Count>(declaration(trait).range.low);
  if (found == per_trait.end() && (!expectation.nominal || is_count || general == 0))
    return expectation;
  const std::variant<double, Value> margin = found == per_trait.end() ? general : found->second;
  const auto shift_bound = [&](Value& end, double sign) {
    const std::optional<double> bound = magnitude(end);
    if (!bound || *bound < 0) return;
    const double* const share = std::get_if<double>(&margin);
    const double amount =
        share != nullptr ? *share * *bound : magnitude(std::get<Value>(margin)).value_or(0);
    end = with_magnitude(end, *bound + sign * amount);
  };
  shift_bound(expectation.range.low, -1);
  shift_bound(expectation.range.high, 1);
  return expectation;
}

Waiver parse_waiver(std::string_view text, const std::string& place) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || trim(text.substr(equals + 1)).empty()) {
    throw InputError(R"({}: gives no reason; add one, as in "{}=known, and to be fixed")", place,
                     text.substr(0, equals));
  }
  const std::string_view subject = text.substr(0, equals);
  const std::size_t at = subject.find('@');
  Waiver waiver{.place = place,
                .check = std::string(trim(subject.substr(0, at))),
                .reason = std::string(trim(text.substr(equals + 1)))};
  if (at != std::string_view::npos) waiver.device = trim(subject.substr(at + 1));
  return waiver;
}

std::vector<Waiver> read_waivers(const Setting& table) {
  std::vector<Waiver> waivers;
  for (const Setting& entry : table.all("waiver")) {
    entry.allow_only({"check", "device", "reason"}, "a key of a waiver");
    const Setting reason = entry.require("reason", "\"known, and to be fixed\"");
    if (trim(reason.text()).empty()) reason.refuse("is empty; say why the failure is accepted");
    Waiver& waiver = waivers.emplace_back(Waiver{
        .place = entry.place(),
        .check = std::string(trim(entry.require("check", "\"receiver.cnp_interval\"").text())),
        .reason = reason.text()});
    if (const auto device = entry.find("device")) waiver.device = device->text();
  }
  return waivers;
}

Profile Criteria::profile_for(const DeviceId& device, bool is_real, Rate link) const {
  Profile profile = stated;
  profile.merge(standard ? standard->profile_for(device)
                         : built_in_profile(default_profile(is_real)).value_or(Profile()));
  std::erase_if(profile,
                [&](const auto& entry) { return declaration(entry.first).role != device.role; });
  for (auto& [trait, expectation] : profile)
    expectation = margins.widen(trait, scaled_to(link, expectation));
  return profile;
}

std::map<Trait, Allowance> Criteria::allowances(bool is_real) const {
  const ProfileFile* const file = standard ? std::get_if<ProfileFile>(&standard->content)
                                           : find_built_in(default_profile(is_real));
  return file != nullptr ? file->allowances : std::map<Trait, Allowance>();
}

const Fingerprint* Criteria::baseline_of(const DeviceId& device) const {
  const DeviceRecord* const record =
      baseline() != nullptr ? baseline()->counterpart(device) : nullptr;
  return record != nullptr ? &record->traits : nullptr;
}

Duration parse_soak(std::string_view text) {
  const Duration length = parse_duration(text);
  if (length < 1ms || length > 1h) throw InputError("is {}; use 1ms to 3600s", to_text(length));
  return length;
}

Criteria read_criteria(const Setting& table, const std::string& folder) {
  table.allow_only({"profile", "baseline", "sender", "switch", "receiver", "margin", "margins",
                    "waiver", "scenarios", "soak"});
  Criteria criteria{.stated = read_expectations(table), .waivers = read_waivers(table)};
  if (const auto name = table.find("profile")) {
    criteria.standard =
        name->parsed([&](const std::string& text) { return read_standard(text, folder); });
  }
  if (const auto name = table.find("baseline")) {
    if (criteria.standard) name->refuse("cannot be combined with `profile`; keep one");
    criteria.standard =
        name->parsed([&](const std::string& text) { return read_baseline(text, folder); });
  }
  if (const auto margin = table.find("margin"))
    criteria.margins.general = margin->parsed(parse_percentage);
  if (const auto margins = table.find("margins")) read_margins(*margins, criteria.margins);
  for (const Setting& path : table.all("scenarios"))
    criteria.scenarios.push_back(std::filesystem::path(folder) / path.text());
  if (const auto soak = table.find("soak")) criteria.soak = soak->parsed(parse_soak);
  return criteria;
}

}  // namespace rocelab
