#include "traits/mechanism.hpp"

#include "mechanisms/congestion_signals/controller_kind.hpp"
#include "mechanisms/congestion_signals/parameters.hpp"

namespace rocelab {
namespace {

bool lists_cnp(const Personality& sender) {
  return sender.at<ChoiceSet>(trait::sender_congestion_signals).has(ControllerKind::signal("cnp"));
}

bool never_reacts_to_cnps(const Personality& sender) {
  return sender[trait::sender_cnp_reaction] == Value(Beyond{});
}

/// Returns `signals`, with "cnp" added or removed as the sender's `cnp_reaction` demands.
ChoiceSet with_cnp_as_reaction_says(ChoiceSet signals, const Personality& sender) {
  ChoiceSet cnp;
  cnp.add(ControllerKind::signal("cnp"));
  return {never_reacts_to_cnps(sender) ? signals.bits & ~cnp.bits : signals.bits | cnp.bits};
}

Value usual_signals(const Personality& sender) { return with_cnp_as_reaction_says({}, sender); }

/// Signals without "cnp" imply that the sender never reacts to a CNP, unless that is stated.
void imply_cnp_reaction(Personality& sender) {
  if (!lists_cnp(sender) && !sender.is_set(trait::sender_cnp_reaction))
    sender.set(trait::sender_cnp_reaction, Beyond{});
}

void reconcile_signals(Personality& twin) {
  const Trait signals = trait::sender_congestion_signals;
  if (twin.is_set(signals))
    twin.set(signals, with_cnp_as_reaction_says(twin.at<ChoiceSet>(signals), twin));
}

void complete_signals(const Fingerprint& /*measured*/, Personality& twin) {
  imply_cnp_reaction(twin);
  reconcile_signals(twin);
}

void check_signals(const Setting& table, Role role, const Personality& sender) {
  if (role != Role::sender) return;
  const auto reaction = table.find("cnp_reaction");
  if (reaction && !lists_cnp(sender) && !never_reacts_to_cnps(sender)) {
    reaction->refuse(
        R"(is a reaction to CNPs, but this sender's congestion control ignores them; remove it, or add "cnp" to "congestion_signals")");
  }
  const auto signals = table.find("congestion_signals");
  if (signals && lists_cnp(sender) && never_reacts_to_cnps(sender))
    signals->refuse(R"(has "cnp", but "cnp_reaction" is never; change one)");
  const auto algorithm = table.find("congestion_control");
  if (signals && algorithm && lowercase(trim(algorithm->text())) == "none" &&
      ControllerKind::of(sender).has_signal())
    signals->refuse(R"(is not empty, but "congestion_control" is none; keep one)");
  const auto parameters = sender.parameters<SignalParameters>();
  if (parameters.timely_low >= parameters.timely_high) {
    table.refuse(R"("timely_t_low" is {} and "timely_t_high" is {}; make the first the smaller)",
                 rocelab::to_text(parameters.timely_low), rocelab::to_text(parameters.timely_high));
  }
}

template <Duration SignalParameters::* member, std::int64_t least_microseconds = 1>
void read_signal_time(const Setting& value, Personality& sender) {
  sender.edit<SignalParameters>().*member = value.duration(least_microseconds * 1us, 1s);
}

template <double SignalParameters::* member>
void read_signal_share(const Setting& value, Personality& sender) {
  const double share = value.share();
  if (share == 0) value.refuse("is 0; use a share above 0, and up to 1");
  sender.edit<SignalParameters>().*member = share;
}

template <std::uint32_t SignalParameters::* member>
void read_signal_packets(const Setting& value, Personality& sender) {
  sender.edit<SignalParameters>().*member = static_cast<std::uint32_t>(value.integer(1, 1 << 20));
}

void read_timely_step(const Setting& value, Personality& sender) {
  if (value.rate() < Rate{1'000'000}) value.refuse("is under 1Mbps; use more");
  sender.edit<SignalParameters>().timely_step = value.rate();
}

std::vector<Mechanism::ModelSetting> signal_settings() {
  using Parameters = SignalParameters;
  constexpr Role sender = Role::sender;
  const auto imply = [](const Setting& /*value*/, Personality& device) {
    imply_cnp_reaction(device);
  };
  const auto imply_by_algorithm = [](const Setting& value, Personality& device) {
    // "none" turns congestion control off, whatever else the table says of it.
    if (lowercase(trim(value.text())) == "none") device.set(trait::sender_cnp_reaction, Beyond{});
    imply_cnp_reaction(device);
  };
  return {// These two keys are read elsewhere. This completes them, once all traits have been read.
          {sender, "congestion_control", imply_by_algorithm},
          {sender, "congestion_signals", imply},
          {sender, "timely_t_low", read_signal_time<&Parameters::timely_low>},
          {sender, "timely_t_high", read_signal_time<&Parameters::timely_high>},
          {sender, "timely_min_rtt", read_signal_time<&Parameters::timely_min_rtt>},
          {sender, "timely_gain", read_signal_share<&Parameters::timely_gain>},
          {sender, "timely_step", read_timely_step},
          {sender, "swift_target", read_signal_time<&Parameters::swift_target>},
          {sender, "swift_flow_scaling", read_signal_time<&Parameters::swift_flow_scaling, 0>},
          {sender, "delay_beta", read_signal_share<&Parameters::delay_beta>},
          {sender, "delay_max_cut", read_signal_share<&Parameters::delay_max_cut>},
          {sender, "dctcp_g", read_signal_share<&Parameters::dctcp_gain>},
          {sender, "max_window", read_signal_packets<&Parameters::max_window>},
          {sender, "window_step", read_signal_packets<&Parameters::window_step>},
          {sender, "loss_cut", read_signal_share<&Parameters::loss_cut>},
          {sender, "loss_increase_period", read_signal_time<&Parameters::loss_increase_period>}};
}

}  // namespace

const Declaration trait::sender_congestion_signals{
    .role = Role::sender,
    .key = "congestion_signals",
    .meaning = "what makes it slow down",
    .reference = ChoiceSet{0b001},
    .range = {ChoiceSet{}, ChoiceSet{0b111}},
    .choices = {"cnp", "delay", "loss"},
    .derived = Derivation{{sender_cnp_reaction}, usual_signals},
    .vendor_setting = "the choice of congestion control algorithm"};

const Declaration trait::sender_congestion_limit{
    .role = Role::sender,
    .key = "congestion_limit",
    .meaning = "what it limits when it slows down",
    .reference = Choice{0},
    .range = {Choice{0}, Choice{1}},
    .choices = {"rate", "window"},
    .hidden = {when(sender_congestion_signals, ChoiceSet{})},
    .vendor_setting = "the choice of congestion control algorithm"};

Mechanism congestion_signals_mechanism() {
  using namespace trait;
  return {.order = 35,
          .traits = {sender_congestion_signals, sender_congestion_limit},
          .settings = signal_settings(),
          .check = check_signals,
          .complete_twin = complete_signals,
          .reconcile = reconcile_signals};
}

}  // namespace rocelab
