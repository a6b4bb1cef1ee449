#pragma once

#include "common/command/invocation.hpp"
#include "workflows/diagnosis/misbehaviour.hpp"

// The parts of a verdict that come from substitution.
namespace rocelab {

/// The files that show one misbehaviour, as paths from the folder of `--out`. Each is empty if it
/// was not written.
struct EvidenceFiles {
  std::string scenario;
  std::string capture;
  std::string sound_capture;
};

/// Writes each misbehaviour's scenario and captures under `--out`, if that was given.
std::vector<EvidenceFiles> save_evidence(const std::vector<Misbehaviour>& misbehaviours,
                                         cli::Invocation& invocation);

void add_trials(Document& document, const Substitution& substitution);
void add_misbehaviour(Document& document, const Misbehaviour& misbehaviour,
                      const EvidenceFiles& files);

/// The device's `role`, and its name as `device` if the bench has names.
Json device_json(const DeviceId& device, const Survey& survey);
/// Sets `substitutions` to the trials of single devices, and `combinations` to those of several.
void add_trials_json(Json& json, const Substitution& substitution, const Survey& survey);
Json json_of(const Misbehaviour& misbehaviour, const EvidenceFiles& files, const Survey& survey);

}  // namespace rocelab
