// A FIFO that offers its head Lead cycles before the time in the head's member `at`, or at once if that
// has passed. One item in two cycles; three cycles of latency.
module timed_queue import layout_pkg::*, engine_pkg::*; #(
  parameter type T = answer_t,
  parameter int unsigned Depth = 8,
  // How many items may still be pushed, from a cycle in which room_o is high.
  parameter int unsigned Slack = 1,
  parameter int unsigned Lead = 0,
  parameter bit Ultra = 1'b0  // store the items in UltraRAM
) (
  input  logic      clk_i,
  input  logic      rst_i,
  input  stamp_t    now_i,

  output logic      room_o,
  input  logic      push_i,
  input  T          data_i,

  // While this is high, the head is not offered, and activity_o reports no time to wake. So the
  // module that drives hold_i must keep the simulator from skipping the cycle in which it falls.
  input  logic      hold_i,
  output logic      due_o,
  output T          data_o,
  input  logic      pop_i,

  output activity_t activity_o
);
  logic valid, busy;
  stamp_t horizon_q;  // an item whose time is no later than this is due

  fifo #(.T(T), .Depth(Depth), .Slack(Slack), .Ultra(Ultra)) u_items (.valid_o(valid), .busy_o(busy), .*);

  // horizon_q and due_o each add a cycle, so the horizon looks two cycles further ahead.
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
