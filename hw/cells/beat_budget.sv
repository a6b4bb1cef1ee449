// Limits a queue of frames by their total length instead of their number. It admits enough short
// frames to keep the wire full, but few long ones, so that an urgent frame or a retransmission does
// not wait long. A frame costs bytes / 64 + 2 beats, rounded down. room_o lags by two cycles.
module beat_budget import layout_pkg::*; #(
  parameter int unsigned Beats = 16  // room_o is high while the frames cost less than this
) (
  input  logic       clk_i,
  input  logic       rst_i,

  input  logic       enter_i,
  input  bytes_t     enter_bytes_i,
  input  logic       leave_i,
  input  bytes_t     leave_bytes_i,
  // Beats that have left the queue but still count against the budget.
  input  logic [7:0] extra_beats_i,
  output logic       room_o
);
  typedef logic [9:0] cost_t;
  cost_t queued_beats_q;

  function automatic cost_t cost_of(logic valid, bytes_t bytes);
    return valid ? cost_t'(bytes_t'(bytes >> 6)) + 2 : '0;
  endfunction

  always_ff @(posedge clk_i) begin
    room_o <= queued_beats_q + cost_t'(extra_beats_i) < cost_t'(Beats);
    queued_beats_q <= rst_i ? '0 :
        queued_beats_q + cost_of(enter_i, enter_bytes_i) - cost_of(leave_i, leave_bytes_i);
  end
endmodule
