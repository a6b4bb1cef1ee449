// A FIFO whose head comes out Lead cycles before the time in its member `at`, or at once if later.
// One item in two cycles; three cycles of latency.
module timed_queue import layout_pkg::*, engine_pkg::*; #(
  parameter type T = answer_t,
  parameter int unsigned Depth = 8,
  parameter int unsigned Slack = 1,
  parameter int unsigned Lead = 0,
  parameter bit Ultra = 1'b0
) (
  input  logic      clk_i,
  input  logic      rst_i,
  input  stamp_t    now_i,

  output logic      room_o,
  input  logic      push_i,
  input  T          data_i,

  // Keeps the head back. Whoever raises it must be awake when it falls.
  input  logic      hold_i,
  output logic      due_o,
  output T          data_o,
  input  logic      pop_i,

  output activity_t activity_o
);
  logic valid, busy;
  stamp_t horizon_q;

  fifo #(.T(T), .Depth(Depth), .Slack(Slack), .Ultra(Ultra)) u_items (.valid_o(valid), .busy_o(busy), .*);

  // The horizon and the flag are each a register, so the horizon looks two cycles further.
  always_ff @(posedge clk_i) begin
    due_o <= 1'b0;
    if (valid) due_o <= !rst_i && !pop_i && !hold_i && data_o.at <= horizon_q;
    horizon_q <= later(now_i, Lead + 2);
  end

  always_comb begin
    activity_o = busy_if(busy);
    if (valid && !hold_i) activity_o = waiting_for(1'b1, data_o.at, Lead);
  end
endmodule
