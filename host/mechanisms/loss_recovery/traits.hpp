#pragma once

#include "traits/trait.hpp"

// Loss recovery: how soon a sender retransmits when a NAK or a gap shows it a loss, and from where.
namespace rocelab::trait {

extern const Declaration sender_recovery;
extern const Declaration sender_nak_reaction;
extern const Declaration sender_read_gap_reaction;

}  // namespace rocelab::trait
