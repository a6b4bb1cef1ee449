#pragma once

#include "reproduce/casting.hpp"

// The events that could have made what a capture shows. Each function gives the ways in which one
// sort of trouble may have come about, and none if the capture lacks it.
namespace rocelab::reproduce {

using Cues = std::vector<Cue>;

/// Losses that a later packet showed: as a pattern if they have one, and one by one.
std::vector<Cues> losses_of(const analysis::Analysis& capture, const Cast& cast);
/// Losses, late ACKs and outages that ended in timeouts.
std::vector<Cues> silences_of(const analysis::Analysis& capture, const Cast& cast);
/// RNR NAKs and fatal ones.
std::vector<Cues> refusals_of(const analysis::Analysis& capture, const Cast& cast);
std::vector<Cues> pauses_of(const analysis::Analysis& capture, const Cast& cast);
/// Marks, which CNPs stand in for where the mirror shows none. The likeliest comes first.
std::vector<Cues> congestion_of(const analysis::Analysis& capture, const Cast& cast);

}  // namespace rocelab::reproduce
