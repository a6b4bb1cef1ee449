// A fixed-priority arbiter of the frames that are due, in the order of the ports below. One frame a
// cycle; one cycle of latency. A source must lower its due_i bit in the cycle after a pop.
module tx_arbiter import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  // A bit for each of the nine sources below. Bit 0, pause_i, is the most urgent.
  input  logic [8:0]  due_i,
  output logic [8:0]  pop_o,
  input  tx_request_t pause_i,
  input  answer_t     ack_i,
  input  answer_t     nak_i,
  input  answer_t     cnp_i,
  input  tx_request_t held_i,  // a frame that a rule delayed, duplicated or answered with
  input  tx_request_t raw_i,
  input  tx_request_t forwarded_i,
  input  tx_request_t read_response_i,
  input  tx_request_t train_i,

  input  logic        room_i,
  output logic        valid_o,
  output tx_request_t tx_request_o
);
  logic [8:0] grant;  // one-hot: the lowest set bit of due_i

  assign grant = due_i & ~{|due_i[7:0], |due_i[6:0], |due_i[5:0], |due_i[4:0], |due_i[3:0],
      |due_i[2:0], |due_i[1:0], due_i[0], 1'b0};
  assign pop_o = room_i ? grant : '0;

  function automatic tx_request_t request_of(answer_t answer, logic [7:0] opcode, logic [7:0] syndrome);
    tx_request_t built = '{source: FromPattern, at: answer.at, connection: answer.connection, opcode: opcode, default: '0};
    if (opcode != OpcodeCnp) {built.psn, built.extension.aeth_or_imm} = {answer.psn, syndrome, answer.msn};
    return built;
  endfunction

  always_ff @(posedge clk_i) begin
    valid_o <= !rst_i && room_i && due_i != '0;
    if (room_i && due_i != '0) begin
      unique case (1'b1)
        grant[0]: tx_request_o <= pause_i;
        grant[1]: tx_request_o <= request_of(ack_i, OpcodeAcknowledge, SyndromeAck);
        grant[2]: tx_request_o <= request_of(nak_i, OpcodeAcknowledge, SyndromeSequenceNak);
        grant[3]: tx_request_o <= request_of(cnp_i, OpcodeCnp, '0);
        grant[4]: tx_request_o <= held_i;
        grant[5]: tx_request_o <= raw_i;
        grant[6]: tx_request_o <= forwarded_i;
        grant[7]: tx_request_o <= read_response_i;
        grant[8]: tx_request_o <= train_i;
      endcase
    end
  end
endmodule
