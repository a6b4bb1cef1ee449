// A plain FIFO, made of a frame_fifo that commits each item as it is pushed.
module fifo #(
  parameter type T = logic [7:0],
  parameter int unsigned Depth = 8,
  // How many items may still be pushed, from a cycle in which room_o is high.
  parameter int unsigned Slack = 1,
  parameter bit Ultra = 1'b0  // store the items in UltraRAM
) (
  input  logic clk_i,
  input  logic rst_i,

  output logic room_o,
  input  logic push_i,
  input  T     data_i,

  output logic valid_o,
  output T     data_o,
  input  logic pop_i,

  // An item is on its way to the head.
  output logic busy_o
);
  frame_fifo #(.T(T), .Depth(Depth), .Slack(Slack), .Ultra(Ultra)) u_items (.commit_i(1'b1), .cancel_i(1'b0), .*);
endmodule
