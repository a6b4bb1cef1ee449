// Holds up to Answers ACKs, NAKs or CNPs until ArbiterLead before their time, in order. A paused
// head holds up the rest.
module answer_queue import layout_pkg::*, engine_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  stamp_t     now_i,
  input  logic [7:0] holds_i,

  // It cannot wait; if there is no room for it, lost_o pulses.
  input  logic       valid_i,
  input  answer_t    answer_i,
  output logic       lost_o,

  output logic       due_o,
  output answer_t    answer_o,
  input  logic       pop_i,
  output activity_t  activity_o
);
  logic room;

  timed_queue #(.T(answer_t), .Depth(Answers), .Lead(ArbiterLead), .Ultra(1'b1)) u_queue (
    .clk_i, .rst_i, .now_i,
    .room_o(room), .push_i(valid_i && room), .data_i(answer_i),
    .hold_i(holds_i[answer_o.pause_priority]), .due_o, .data_o(answer_o), .pop_i, .activity_o
  );

  assign lost_o = valid_i && !room;
endmodule
