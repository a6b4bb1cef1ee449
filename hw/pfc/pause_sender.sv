// Pauses the link partner with PFC while the forwarding queue that it fills is congested. It sends
// an XOFF at once and then every refresh_i cycles, and an XON when the congestion ends. The host
// puts the two frames in the store (frame_builder's RAM), at StorePause and the word after it.
module pause_sender import layout_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  stamp_t      now_i,
  input  delay_t      refresh_i,
  input  logic        congested_i,

  output logic        due_o,
  output tx_request_t tx_request_o,
  input  logic        pop_i,
  output activity_t   activity_o
);
  logic pausing_q, congested_q;  // pausing_q: the last frame sent was an XOFF
  // When the XOFF must be repeated, and when a frame that the arbiter takes now can leave.
  stamp_t refresh_at_q, departure_q;

  always_ff @(posedge clk_i) begin
    due_o <= 1'b0;
    if (congested_i || pausing_q) begin
      due_o <= !pop_i && (congested_i != pausing_q || refresh_at_q <= now_i);
      departure_q <= later(now_i, TxLatency + 1);
    end
    if (pop_i) {pausing_q, refresh_at_q} <= {congested_q, now_i + stamp_t'(refresh_i)};
    congested_q <= congested_i;
    if (rst_i) {pausing_q, due_o} <= '0;
  end

  always_comb begin
    tx_request_o = '0;
    if (due_o) begin
      tx_request_o = stored_frame(departure_q,
          address_t'(congested_q ? StorePause : StorePause + 1), bytes_t'(ShortestFrame));
      tx_request_o.unscheduled = 1'b1;
    end
  end

  assign activity_o = merge_activity(busy_if(congested_i != pausing_q), waiting_for(pausing_q, refresh_at_q, 0));
endmodule
