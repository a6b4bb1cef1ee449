#include "traits/profile.hpp"

namespace rocelab {
namespace {

Expectation reference_of(Trait trait) {
  return {{declaration(trait).reference, declaration(trait).reference}};
}

Profile reference_profile() {
  Profile profile;
  for (const Declaration& declared : declarations())
    profile[declared.trait] = reference_of(declared.trait);
  return profile;
}

Profile spec_profile() {
  using enum Trait;
  const Duration timeout = std::get<Duration>(declaration(sender_ack_timeout).reference);
  // A timeout may take up to four times its setting to notice. A responder must answer, and an
  // answer later than the timeout is none.
  const Expectation before_timeout{{Duration::zero(), timeout}};
  return {{sender_recovery, reference_of(sender_recovery)},
          {sender_ack_timeout, {{timeout, 4 * timeout}}},
          {sender_retry_count, reference_of(sender_retry_count)},
          {receiver_ack_delay, before_timeout},
          {receiver_nak_delay, before_timeout}};
}

}  // namespace

std::optional<Profile> built_in_profile(std::string_view name) {
  if (name == "reference") return reference_profile();
  if (name == "spec") return spec_profile();
  return {};
}

Profile profile_of(const Fingerprint& fingerprint) {
  Profile profile;
  for (const auto& [trait, measurement] : fingerprint) {
    if (measurement.value) profile[trait] = {measurement.interval};
  }
  return profile;
}

}  // namespace rocelab
