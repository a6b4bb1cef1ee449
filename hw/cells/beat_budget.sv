// Limits a queue of frames by their length and not their number. Enough short frames are let in to
// keep the wire full, and so few long ones that an urgent frame or a rewind does not wait long.
// A frame costs two beats and its whole beats of payload. room_o lags by two cycles.
module beat_budget import layout_pkg::*; #(
  parameter int unsigned Beats = 16
) (
  input  logic       clk_i,
  input  logic       rst_i,

  input  logic       enter_i,
  input  bytes_t     enter_bytes_i,
  input  logic       leave_i,
  input  bytes_t     leave_bytes_i,
  // Beats that have left the queue, and count all the same.
  input  logic [7:0] beyond_i,
  output logic       room_o
);
  typedef logic [9:0] cost_t;
  cost_t spent_q;

  function automatic cost_t cost_of(logic valid, bytes_t bytes);
    return valid ? cost_t'(bytes_t'(bytes >> 6)) + 2 : '0;
  endfunction

  always_ff @(posedge clk_i) begin
    room_o <= spent_q + cost_t'(beyond_i) < cost_t'(Beats);
    spent_q <= rst_i ? '0 : spent_q + cost_of(enter_i, enter_bytes_i) - cost_of(leave_i, leave_bytes_i);
  end
endmodule
