#pragma once

#include "workflows/reproduce/flow_selection.hpp"

// Candidate events that would explain what a capture shows. Each function covers one kind of
// problem. It returns alternative lists of events, or nothing if the capture lacks that problem.
namespace rocelab::reproduce {

using EventList = std::vector<DraftEvent>;
using Alternatives = std::vector<EventList>;

/// Covers the losses that a later packet revealed. The alternatives are a periodic or random
/// pattern, if the losses fit one, and individual drops.
Alternatives loss_events(const analysis::Analysis& capture, const FlowSelection& selection);
/// Packets that were overtaken, and drew a NAK.
Alternatives reorder_events(const analysis::Analysis& capture, const FlowSelection& selection);
/// The two explanations of a responder that stops answering: its last ACK is lost and it ignores
/// duplicates, or its path dies.
Alternatives last_ack_events(const analysis::Analysis& capture, const FlowSelection& selection);
Alternatives outage_events(const analysis::Analysis& capture, const FlowSelection& selection,
                           Rate link_rate);
/// Covers the losses and late ACKs that ended in timeouts.
Alternatives timeout_events(const analysis::Analysis& capture, const FlowSelection& selection);
/// Covers RNR NAKs and fatal NAKs.
Alternatives nak_events(const analysis::Analysis& capture, const FlowSelection& selection);
Alternatives pause_events(const analysis::Analysis& capture, const FlowSelection& selection);
/// Covers CE marks, which are inferred from the CNPs if the capture shows no marks. The likeliest
/// alternative is first.
Alternatives congestion_events(const analysis::Analysis& capture, const FlowSelection& selection);

}  // namespace rocelab::reproduce
