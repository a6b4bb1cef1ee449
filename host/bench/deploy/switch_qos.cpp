#include "bench/deploy/switch_qos.hpp"

#include "common/error.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "mechanisms/ecn/traits.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "workflows/diagnosis/standard.hpp"

namespace rocelab {
namespace {

/// A trait that a fingerprint lacks would silently take its reference value. A real fabric must not
/// be configured with such a value.
void require_switch_traits(const Standard& standard) {
  using namespace trait;
  const Survey* const survey = standard.baseline();
  if (survey == nullptr) return;
  const DeviceRecord* const measured = survey->counterpart(DeviceId::of(Role::network_switch, ""));
  const Fingerprint traits = measured != nullptr ? measured->traits : Fingerprint();
  Words missing_traits;
  for (const Trait trait :
       TraitList{switch_ecn_kmin, switch_ecn_kmax, switch_ecn_pmax, switch_pfc_xoff, switch_pfc_xon,
                 switch_pfc_headroom, switch_pfc_watchdog, switch_lossless_dscp}) {
    const auto found = traits.find(trait);
    const bool known = found != traits.end() && !found->second.is_bound() &&
                       (found->second.value || found->second.is_absent(Absence::hidden));
    if (!known) missing_traits.push_back(name_of(trait));
  }
  if (missing_traits.empty()) return;
  throw InputError(
      "{} lacks {}, which the switches' configuration needs; probe what was left out, or write "
      "the values in a .toml profile",
      standard.name, join(missing_traits, ", "));
}

}  // namespace

fabric::Qos switch_qos_of(const std::string& profile) {
  using namespace trait;
  const Standard standard = read_standard(profile, "");
  require_switch_traits(standard);
  const Personality traits = standard.personality_for({Role::network_switch});
  const Personality receiver_traits =
      standard.baseline() == nullptr ? standard.personality_for({Role::receiver}) : traits;
  fabric::Qos qos{.profile = standard.name,
                  .cnp_dscp = static_cast<unsigned>(
                      receiver_traits.get<Count>(receiver_cnp_dscp).value_or(Count()).number)};
  for (unsigned dscp = 0; dscp < 64; ++dscp) {
    if (traits.get<Dscps>(switch_lossless_dscp).value_or(Dscps()).has(dscp))
      qos.lossless_dscps.push_back(dscp);
  }
  const auto bytes = [&](Trait trait) { return traits.get<Bytes>(trait); };
  if (const auto kmin = bytes(switch_ecn_kmin))
    qos.ecn = {*kmin, bytes(switch_ecn_kmax).value_or(*kmin),
               traits.get<Share>(switch_ecn_pmax).value_or(Share()).value};
  if (const auto xoff = bytes(switch_pfc_xoff))
    qos.pfc = {*xoff, bytes(switch_pfc_xon).value_or(*xoff),
               bytes(switch_pfc_headroom).value_or(Bytes()),
               traits.get<Duration>(switch_pfc_watchdog)};
  return qos;
}

}  // namespace rocelab
