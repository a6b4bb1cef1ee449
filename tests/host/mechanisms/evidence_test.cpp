#include "probing/trace.hpp"
#include "support/checks.hpp"

namespace rocelab::test {
namespace {

TEST(Evidence, NamesEachPacketByItsVerb) {
  for (const auto& [opcode, name] : {std::pair{Opcode::send_only, "SEND"},
                                     {Opcode::write_only, "WRITE"},
                                     {Opcode::read_request, "READ request"},
                                     {Opcode::read_response_middle, "READ response"},
                                     {Opcode::acknowledge, "ACK"}})
    EXPECT_EQ(evidence_of({.packet = {.opcode = opcode}}).packet, name);
}

}  // namespace
}  // namespace rocelab::test
