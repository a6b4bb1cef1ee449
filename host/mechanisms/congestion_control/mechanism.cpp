#include "traits/mechanism.hpp"

#include "mechanisms/congestion_control/parameters.hpp"
#include "mechanisms/congestion_control/traits.hpp"
#include "mechanisms/congestion_signals/controller_kind.hpp"
#include "mechanisms/congestion_signals/traits.hpp"
#include "traits/personality_file.hpp"

namespace rocelab {
namespace {

/// Parses a setting in which a bare number is taken to be in `unit`.
template <typename Parse>
auto read_quantity(const Setting& setting, std::string_view unit, Parse parse) {
  const std::string text = with_unit(setting, unit);
  return at_place(setting.place(), [&] { return parse(text); });
}

double in_1024ths(const Setting& setting, std::int64_t maximum) {
  return static_cast<double>(setting.integer(0, maximum)) / 1024;
}

bool is_zero(const Setting& setting) { return with_unit(setting, "") == "0"; }

/// Chooses the paper's DCQCN with the paper's parameters, which other keys may change.
void choose_dcqcn_paper(Personality& personality) {
  personality.edit<RateControlParameters>() = {
      .algorithm = RateControlParameters::Algorithm::dcqcn_paper,
      .gain = 1.0 / 256,
      .alpha_period = 55us,
      .increase_bytes = Bytes{10'000'000},
      .fast_recovery_steps = 5,
      .hyper_step = {200'000'000},
      .clamp_target = true};
  personality.set(trait::sender_increase_period, 55us);
  personality.set(trait::sender_additive_step, trait::mbps(40));
}

void choose_aimd(Personality& personality) {
  personality.edit<RateControlParameters>().algorithm = RateControlParameters::Algorithm::aimd;
}

void set_by_name(Personality& personality, Trait trait, std::string_view value) {
  personality.set(trait, parse_value(trait, value));
}

/// Each algorithm is a preset of traits and parameters.
void read_algorithm(const Setting& value, Personality& personality) {
  using namespace trait;
  const Words names{"dcqcn", "dcqcn-paper", "none", "aimd", "timely", "swift", "dctcp"};
  const std::string& name = names[value.choice(names)];
  if (name == "dcqcn-paper") choose_dcqcn_paper(personality);
  if (name == "aimd") choose_aimd(personality);
  if (name == "none") set_by_name(personality, sender_congestion_signals, "");
  if (name == "timely" || name == "swift")
    set_by_name(personality, sender_congestion_signals, "delay");
  if (name == "swift" || name == "dctcp")
    set_by_name(personality, sender_congestion_limit, "window");
}

/// Returns DCQCN's bench keys, which have the names and units of NVIDIA's parameters.
std::vector<Mechanism::ModelSetting> rate_control_settings() {
  using Parameters = RateControlParameters;
  return {
      {Role::sender, "congestion_control", read_algorithm, true},
      {Role::sender, "rpg_byte_reset",
       [](const Setting& value, Personality& device) {
         const auto bytes = is_zero(value) ? std::nullopt : std::optional(value.bytes());
         if (bytes && *bytes < Bytes{4096})
           value.refuse("is less than a packet; use 4KiB or more, or 0 for no byte counter");
         device.edit<Parameters>().increase_bytes = bytes;
       }},
      {Role::sender, "rpg_threshold",
       [](const Setting& value, Personality& device) {
         device.edit<Parameters>().fast_recovery_steps =
             static_cast<std::uint32_t>(value.integer(0, 31));
       }},
      {Role::sender, "rpg_hai_rate",
       [](const Setting& value, Personality& device) {
         device.edit<Parameters>().hyper_step = read_quantity(value, "Mbps", parse_rate);
       }},
      {Role::sender, "rpg_gd",
       [](const Setting& value, Personality& device) {
         // A cut removes alpha / 2^rpg_gd of the rate, where alpha counts in 1024ths.
         device.edit<Parameters>().cut_depth = 1024.0 / (1 << value.integer(10, 16));
       }},
      {Role::sender, "initial_alpha_value",
       [](const Setting& value, Personality& device) {
         device.edit<Parameters>().initial_alpha = in_1024ths(value, 1024);
       }},
      {Role::sender, "rpg_min_dec_fac",
       [](const Setting& value, Personality& device) {
         device.edit<Parameters>().min_decrease_factor =
             static_cast<double>(value.integer(0, 100)) / 100;
       }},
      {Role::sender, "rate_to_set_on_first_cnp",
       [](const Setting& value, Personality& device) {
         device.edit<Parameters>().rate_on_first_cnp =
             is_zero(value) ? std::nullopt
                            : std::optional(read_quantity(value, "Mbps", parse_rate));
       }},
      {Role::sender, "dce_tcp_g",
       [](const Setting& value, Personality& device) {
         // The setting is the weight of the old alpha, and `gain` is that of the new sample.
         device.edit<Parameters>().gain = 1 - in_1024ths(value, 1023);
       }},
      {Role::sender, "dce_tcp_rtt",
       [](const Setting& value, Personality& device) {
         const Duration period = read_quantity(value, "us", parse_duration);
         if (period < 1us) value.refuse("is under 1us; use more");
         device.edit<Parameters>().alpha_period = period;
       }},
      {Role::sender, "clamp_tgt_rate",
       [](const Setting& value, Personality& device) {
         device.edit<Parameters>().clamp_target =
             value.one_of<bool>({{"0", false}, {"1", true}, {"false", false}, {"true", true}});
       }},
  };
}

void check_first_cut(const Setting& table, Role /*role*/, const Personality& /*personality*/) {
  if (const auto depth = table.find("rpg_gd"); depth && table.find("first_cut"))
    depth->refuse(R"(sets the depth of a cut, as "first_cut" does; keep one)");
}

/// The rules that hide a trait of a sender that ignores CNPs.
std::vector<Hiding> without_cnp_signal() {
  return {trait::when(trait::sender_cnp_reaction, Beyond{}),
          {{trait::sender_congestion_signals}, [](std::span<const Value> signals) {
             return !std::get<ChoiceSet>(signals[0]).has(ControllerKind::signal("cnp"));
           }}};
}

/// The rules that hide a parameter of DCQCN, which exists only if CNPs set a rate.
std::vector<Hiding> without_cnp_rate(std::optional<Hiding> further = {}) {
  std::vector<Hiding> rules = without_cnp_signal();
  rules.push_back(trait::when(trait::sender_congestion_limit, Choice{1}));
  if (further) rules.push_back(std::move(*further));
  return rules;
}

/// A sender whose rate increases between cuts never reaches its minimum rate.
Hiding rises_between_cuts() {
  return {{trait::sender_cut_period, trait::sender_increase_period},
          [](std::span<const Value> periods) { return periods[0] >= periods[1]; }};
}

}  // namespace

const Declaration trait::sender_cnp_reaction{
    .role = Role::sender,
    .key = "cnp_reaction",
    .meaning = "the time from a congestion notification (CNP) to the slower rate",
    .reference = 3us,
    .range = {1us, 1ms},
    .range_includes_beyond = true,
    // A smaller window slows the sender only once the window is full.
    .hidden = {when(sender_congestion_limit, Choice{1})},
    .tolerance = stream_tolerance,
    .responses_in = sender_congestion_signals,
    .timed_by_host = true,
    .vendor_setting =
        "NVIDIA's roce_rp/enable for the flow's priority, and the firmware's "
        "ROCE_CC_PRIO_MASK"};

const Declaration trait::sender_first_cut{
    .role = Role::sender,
    .key = "first_cut",
    .meaning = "the share of its rate that a QP keeps after its first CNP",
    .reference = Share{0.5},
    .range = {Share{0.1}, Share{0.95}},
    .hidden = without_cnp_rate(),
    .tolerance = share_tolerance,
    .responses_in = sender_congestion_signals,
    .vendor_setting =
        "NVIDIA's rpg_gd, initial_alpha_value, rpg_min_dec_fac and rate_to_set_on_first_cnp"};

const Declaration trait::sender_cut_period{
    .role = Role::sender,
    .key = "cut_period",
    .meaning = "the minimum time between cuts of a QP's rate",
    .reference = 4us,
    .range = {2us, 200us},
    .hidden = without_cnp_rate(),
    .tolerance = stream_tolerance,
    .responses_in = sender_congestion_signals,
    .alias = {{"rate_reduce_monitor_period", "us"}},
    .vendor_setting = "NVIDIA's rate_reduce_monitor_period"};

const Declaration trait::sender_increase_period{
    .role = Role::sender,
    .key = "increase_period",
    .meaning = "the time between increases of a QP's rate",
    .reference = 300us,
    .range = {50us, 5ms},
    .hidden = without_cnp_rate(),
    .tolerance = stream_tolerance,
    .responses_in = sender_congestion_signals,
    .alias = {{"rpg_time_reset", "us"}},
    .vendor_setting = "NVIDIA's rpg_time_reset"};

const Declaration trait::sender_additive_step{
    .role = Role::sender,
    .key = "additive_step",
    .meaning = "the step by which an additive increase raises the target rate",
    .reference = mbps(5),
    .range = {mbps(5), mbps(500)},
    .hidden = without_cnp_rate(),
    .tolerance = rate_tolerance,
    .responses_in = sender_congestion_signals,
    .alias = {{"rpg_ai_rate", "Mbps"}},
    .vendor_setting = "NVIDIA's rpg_ai_rate"};

const Declaration trait::sender_min_rate{.role = Role::sender,
                                         .key = "min_rate",
                                         .meaning = "the lowest rate of a QP under continuous CNPs",
                                         .reference = mbps(1),
                                         .range = {mbps(1), gbps(10)},
                                         .hidden = without_cnp_rate(rises_between_cuts()),
                                         .tolerance = rate_tolerance,
                                         .responses_in = sender_congestion_signals,
                                         .alias = {{"rpg_min_rate", "Mbps"}},
                                         .vendor_setting = "NVIDIA's rpg_min_rate"};

const Declaration trait::sender_rate_scope{.role = Role::sender,
                                           .key = "rate_scope",
                                           .meaning = "which QPs slow down when one QP gets CNPs",
                                           .reference = Choice{0},
                                           .range = {Choice{0}, Choice{2}},
                                           .choices = {"qp", "destination", "port"},
                                           .hidden = without_cnp_signal()};

Mechanism congestion_control_mechanism() {
  using namespace trait;
  return {
      .order = 40,
      .traits = {sender_cnp_reaction, sender_first_cut, sender_cut_period, sender_increase_period,
                 sender_additive_step, sender_min_rate, sender_rate_scope},
      .settings = rate_control_settings(),
      .check = check_first_cut};
}

}  // namespace rocelab
