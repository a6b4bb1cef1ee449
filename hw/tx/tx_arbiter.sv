// Merges the frames that are due. When several are, they go in the order of the ports below.
// One frame a cycle; one cycle of latency. A source must lower its flag in the cycle after a pop.
module tx_arbiter import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic     clk_i,
  input  logic     rst_i,

  // Bit 0 is the most urgent.
  input  logic [8:0] due_i,
  output logic [8:0] pop_o,
  input  request_t pause_i,
  input  answer_t  ack_i,
  input  answer_t  nak_i,
  input  answer_t  cnp_i,
  input  request_t held_i,
  input  request_t raw_i,
  input  request_t forwarded_i,
  input  request_t response_i,
  input  request_t train_i,

  input  logic     room_i,
  output logic     valid_o,
  output request_t request_o
);
  logic [8:0] first;

  assign first = due_i & ~{|due_i[7:0], |due_i[6:0], |due_i[5:0], |due_i[4:0], |due_i[3:0], |due_i[2:0], |due_i[1:0], due_i[0], 1'b0};
  assign pop_o = room_i ? first : '0;

  function automatic request_t request_of(answer_t answer, logic [7:0] opcode, logic [7:0] syndrome);
    request_t built = '{source: FromPattern, at: answer.at, connection: answer.connection, opcode: opcode, default: '0};
    if (opcode != OpcodeCnp) {built.psn, built.extension.head} = {answer.psn, syndrome, answer.msn};
    return built;
  endfunction

  always_ff @(posedge clk_i) begin
    valid_o <= !rst_i && room_i && due_i != '0;
    if (room_i && due_i != '0) begin
      unique case (1'b1)
        first[0]: request_o <= pause_i;
        first[1]: request_o <= request_of(ack_i, OpcodeAcknowledge, SyndromeAck);
        first[2]: request_o <= request_of(nak_i, OpcodeAcknowledge, SyndromeSequenceNak);
        first[3]: request_o <= request_of(cnp_i, OpcodeCnp, '0);
        first[4]: request_o <= held_i;
        first[5]: request_o <= raw_i;
        first[6]: request_o <= forwarded_i;
        first[7]: request_o <= response_i;
        first[8]: request_o <= train_i;
      endcase
    end
  end
endmodule
