// Pauses the peer while the queue that it fills is congested: a pause frame at once and after each
// refresh_i, and a resume frame at the end. Both are the host's, in the store.
module pause_sender import layout_pkg::*, engine_pkg::*; (
  input  logic      clk_i,
  input  logic      rst_i,
  input  stamp_t    now_i,
  input  delay_t    refresh_i,
  input  logic      congested_i,

  output logic      due_o,
  output request_t  request_o,
  input  logic      pop_i,
  output activity_t activity_o
);
  logic pausing_q, congested_q;
  stamp_t refresh_at_q, at_q;

  always_ff @(posedge clk_i) begin
    due_o <= 1'b0;
    if (congested_i || pausing_q) begin
      due_o <= !pop_i && (congested_i != pausing_q || refresh_at_q <= now_i);
      at_q <= later(now_i, TxLatency + 1);
    end
    if (pop_i) {pausing_q, refresh_at_q} <= {congested_q, now_i + stamp_t'(refresh_i)};
    congested_q <= congested_i;
    if (rst_i) {pausing_q, due_o} <= '0;
  end

  always_comb begin
    request_o = '0;
    if (due_o) begin
      request_o = stored_frame(at_q, address_t'(congested_q ? StorePause : StorePause + 1), bytes_t'(ShortestFrame));
      request_o.eager = 1'b1;
    end
  end

  assign activity_o = either(busy_if(congested_i != pausing_q), waiting_for(pausing_q, refresh_at_q, 0));
endmodule
