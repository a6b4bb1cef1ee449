// Queues up to AnswerQueueDepth ACKs, NAKs or CNPs in order, and offers each to the arbiter ArbiterLead
// cycles before it is due. While PFC pauses the priority of the oldest entry, all the others wait too.
module answer_queue import layout_pkg::*, engine_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  stamp_t     now_i,
  input  logic [7:0] paused_priorities_i,

  // There is no back-pressure: lost_o pulses if the queue is full.
  input  logic       valid_i,
  input  answer_t    answer_i,
  output logic       lost_o,

  output logic       due_o,
  output answer_t    answer_o,
  input  logic       pop_i,
  output activity_t  activity_o
);
  logic room;

  timed_queue #(.T(answer_t), .Depth(AnswerQueueDepth), .Lead(ArbiterLead), .Ultra(1'b1)) u_queue (
    .clk_i, .rst_i, .now_i,
    .room_o(room), .push_i(valid_i && room), .data_i(answer_i),
    .hold_i(paused_priorities_i[answer_o.pause_priority]), .due_o, .data_o(answer_o), .pop_i, .activity_o
  );

  assign lost_o = valid_i && !room;
endmodule
