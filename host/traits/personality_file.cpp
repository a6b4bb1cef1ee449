#include "traits/personality_file.hpp"

#include <functional>

namespace rocelab {
namespace {

constexpr std::uint64_t megabit = 1'000'000;

/// NVIDIA's tools take bare numbers, so its parameters may be given either way.
std::string with_unit(const Setting& setting, const char* unit) {
  return setting.parsed([&](std::string_view text) {
    const bool bare = trim(text).find_first_not_of("0123456789.") == std::string_view::npos;
    return fmt::format("{}{}", trim(text), bare ? unit : "");
  });
}

template <typename Parse>
auto quantity(const Setting& setting, const char* unit, Parse parse) {
  const std::string text = with_unit(setting, unit);
  return at_place(setting.place(), [&] { return parse(text); });
}

double in_1024ths(const Setting& setting, std::int64_t most) {
  return static_cast<double>(setting.integer(0, most)) / 1024;
}

bool is_zero(const Setting& setting) { return with_unit(setting, "") == "0"; }

std::optional<std::uint32_t> count_or_unlimited(const Setting& setting, std::int64_t most) {
  if (lowercase(with_unit(setting, "")) == "unlimited") return {};
  return setting.integer(0, most);
}

/// Another name for a trait.
struct Alias {
  const char* key;
  Trait trait;
  const char* unit;
};

constexpr std::array aliases{Alias{"rpg_time_reset", Trait::sender_increase_period, "us"},
                             Alias{"rpg_ai_rate", Trait::sender_additive_step, "Mbps"},
                             Alias{"rpg_min_rate", Trait::sender_min_rate, "Mbps"},
                             Alias{"rate_reduce_monitor_period", Trait::sender_cut_period, "us"},
                             Alias{"min_time_between_cnps", Trait::receiver_cnp_interval, "us"}};

struct Knob {
  Role role;
  const char* key;
  void (*read)(const Setting&, Tuning&);
};

constexpr auto knobs = std::to_array<Knob>({
    {Role::sender, "rpg_byte_reset",
     [](const Setting& value, Tuning& tuning) {
       tuning.dcqcn.increase_bytes = is_zero(value) ? std::nullopt : std::optional(value.bytes());
       if (tuning.dcqcn.increase_bytes.value_or(Bytes{4096}) < Bytes{4096})
         value.refuse("is less than a packet; use 4KiB or more, or 0 for no byte counter");
     }},
    {Role::sender, "rpg_threshold",
     [](const Setting& value, Tuning& tuning) {
       tuning.dcqcn.fast_steps = static_cast<std::uint32_t>(value.integer(0, 31));
     }},
    {Role::sender, "rpg_hai_rate",
     [](const Setting& value, Tuning& tuning) {
       tuning.dcqcn.hyper_step = quantity(value, "Mbps", parse_rate);
     }},
    {Role::sender, "rpg_gd",
     [](const Setting& value, Tuning& tuning) {
       tuning.dcqcn.cut_depth = 1024.0 / (1 << value.integer(10, 16));
     }},
    {Role::sender, "initial_alpha_value",
     [](const Setting& value, Tuning& tuning) {
       tuning.dcqcn.initial_alpha = in_1024ths(value, 1024);
     }},
    {Role::sender, "rpg_min_dec_fac",
     [](const Setting& value, Tuning& tuning) {
       tuning.dcqcn.least_share_left = static_cast<double>(value.integer(0, 100)) / 100;
     }},
    {Role::sender, "rate_to_set_on_first_cnp",
     [](const Setting& value, Tuning& tuning) {
       tuning.dcqcn.rate_on_first_cnp =
           is_zero(value) ? std::nullopt : std::optional(quantity(value, "Mbps", parse_rate));
     }},
    {Role::sender, "dce_tcp_g",
     [](const Setting& value, Tuning& tuning) { tuning.dcqcn.gain = 1 - in_1024ths(value, 1023); }},
    {Role::sender, "dce_tcp_rtt",
     [](const Setting& value, Tuning& tuning) {
       tuning.dcqcn.alpha_period = quantity(value, "us", parse_duration);
       if (tuning.dcqcn.alpha_period < 1us) value.refuse("is under 1us; use more");
     }},
    {Role::sender, "clamp_tgt_rate",
     [](const Setting& value, Tuning& tuning) {
       tuning.dcqcn.clamp_target = value.choice({"0", "1", "false", "true"}) % 2 == 1;
     }},
    {Role::sender, "selective_repeat",
     [](const Setting& value, Tuning& tuning) { tuning.selective_repeat = value.boolean(); }},
    {Role::sender, "sends_migreq0",
     [](const Setting& value, Tuning& tuning) { tuning.sends_migreq0 = value.boolean(); }},
    {Role::sender, "rnr_retry",
     [](const Setting& value, Tuning& tuning) {
       tuning.rnr_retries = count_or_unlimited(value, 7);
       if (tuning.rnr_retries == 7U) tuning.rnr_retries.reset();  // as in InfiniBand
     }},
    {Role::receiver, "receive_buffers",
     [](const Setting& value, Tuning& tuning) {
       tuning.receive_buffers = count_or_unlimited(value, 1 << 20);
     }},
    {Role::receiver, "receive_repost",
     [](const Setting& value, Tuning& tuning) { tuning.receive_repost = value.duration(); }},
    {Role::receiver, "rnr_timer",
     [](const Setting& value, Tuning& tuning) {
       tuning.rnr_timer_code = static_cast<std::uint8_t>(value.integer(0, 31));
     }},
});

/// The paper's rules come with its parameters, which other keys may then change.
void read_algorithm(const Setting& setting, Personality& personality) {
  Tuning& tuning = personality.tuning;
  tuning.algorithm =
      static_cast<Algorithm>(setting.choice({"dcqcn", "dcqcn-paper", "none", "aimd"}));
  if (tuning.algorithm != Algorithm::dcqcn_paper) return;
  tuning.dcqcn = {.gain = 1.0 / 256,
                  .alpha_period = 55us,
                  .increase_bytes = Bytes{10'000'000},
                  .fast_steps = 5,
                  .hyper_step = {200 * megabit},
                  .clamp_target = true};
  personality.set(Trait::sender_increase_period, Duration(55us));
  personality.set(Trait::sender_additive_step, Rate{40 * megabit});
}

void set_trait(Personality& personality, Trait trait, const Setting& setting, const char* unit) {
  const bool is_set = std::holds_alternative<Dscps>(declaration(trait).range.low);
  Words parts;
  for (const Setting& part : is_set ? setting.items() : std::vector{setting})
    parts.push_back(with_unit(part, unit));
  at_place(setting.place(), [&] {
    const Value value = parse_value(trait, join(parts, ","));
    check_in_range(trait, value);
    personality.set(trait, value);
  });
}

void check_depths(const Setting& table, const Personality& personality) {
  using enum Trait;
  const auto check = [&](Trait lower, Trait upper, auto in_order) {
    const std::optional<Bytes> low = personality.depth(lower);
    const std::optional<Bytes> high = personality.depth(upper);
    if (!low || !high || in_order(*low, *high)) return;
    table.refuse("{} is {} and {} is {}; make the first the smaller", declaration(lower).key,
                 to_text(*low), declaration(upper).key, to_text(*high));
  };
  check(switch_ecn_kmin, switch_ecn_kmax, std::less_equal());
  check(switch_pfc_xon, switch_pfc_xoff, std::less());
}

}  // namespace

Words personality_keys(Role role) {
  Words keys = trait_keys(role);
  if (role == Role::sender) keys.emplace_back("congestion_control");
  for (const Alias& alias : aliases) {
    if (declaration(alias.trait).role == role) keys.emplace_back(alias.key);
  }
  for (const Knob& knob : knobs) {
    if (knob.role == role) keys.emplace_back(knob.key);
  }
  return keys;
}

void read_personality(const Setting& table, Role role, Personality& personality) {
  const auto find = [&](Role owner, std::string_view key) {
    return owner == role ? table.find(key) : std::nullopt;
  };
  const auto refuse_both = [&](const Setting& setting, std::string_view other) {
    if (table.find(other)) setting.refuse("sets what {} does; keep one", other);
  };
  if (const auto name = find(Role::sender, "congestion_control"))
    read_algorithm(*name, personality);
  for (const Declaration& declared : declarations()) {
    if (const auto setting = find(declared.role, declared.key))
      set_trait(personality, declared.trait, *setting, "");
  }
  for (const Alias& alias : aliases) {
    if (const auto setting = find(declaration(alias.trait).role, alias.key)) {
      refuse_both(*setting, declaration(alias.trait).key);
      set_trait(personality, alias.trait, *setting, alias.unit);
    }
  }
  for (const Knob& knob : knobs) {
    if (const auto setting = find(knob.role, knob.key)) knob.read(*setting, personality.tuning);
  }
  if (const auto depth = find(Role::sender, "rpg_gd")) refuse_both(*depth, "first_cut");
  if (role == Role::network_switch) check_depths(table, personality);
}

}  // namespace rocelab
