// Turns a NAK into a timed rewind. That needs the named packet's place in its message, and so a
// division, which is done here a bit at a time while the trains go on.
// One NAK in 27 cycles. A NAK for a packet before the train's first is dropped.
module nak_rewinder import layout_pkg::*, engine_pkg::*; (
  input  logic    clk_i,
  input  logic    rst_i,
  input  delay_t  delay_i,
  input  logic    go_back_0_i,

  input  logic    valid_i,
  input  rewind_t rewind_i,
  output logic    taken_o,

  input  logic    room_i,
  output logic    valid_o,
  output change_t change_o,

  output logic    busy_o
);
  typedef enum logic [2:0] {Idle, Divide, Subtract, Wrap, Finish} state_e;

  state_e state_q;
  logic [4:0] bits_left_q;
  position_t dividend_q, remainder_q;
  logic [23:0] message_packets_q;
  logic borrowed_q, before_start_q;

  assign taken_o = state_q == Idle && valid_i && room_i && !valid_o;
  assign busy_o = state_q != Idle || valid_o || taken_o;

  always_ff @(posedge clk_i) begin
    valid_o <= 1'b0;
    unique case (state_q)
      Idle: begin
        if (taken_o) begin
          change_o <= rewind_i.from;
          change_o.at <= rewind_i.from.at + stamp_t'(delay_i);
          change_o.psn <= rewind_i.from.psn - psn_t'(rewind_i.back);
          {before_start_q, change_o.index} <= {1'b0, rewind_i.from.index} - 37'(rewind_i.back);
          message_packets_q <= 24'(rewind_i.last_position) + 1'b1;
          {remainder_q, dividend_q} <= {position_t'(0), rewind_i.back};
          bits_left_q <= 5'($bits(position_t) - 1);
          state_q <= Divide;
        end
      end
      Divide: begin
        automatic logic [23:0] shifted = {remainder_q, dividend_q[22]};
        remainder_q <= position_t'(shifted >= message_packets_q ? shifted - message_packets_q : shifted);
        dividend_q <= dividend_q << 1;
        bits_left_q <= bits_left_q - 1'b1;
        if (bits_left_q == 0) state_q <= Subtract;
      end
      Subtract: begin
        {borrowed_q, change_o.position} <= {1'b0, change_o.position} - {1'b0, remainder_q};
        state_q <= Wrap;
      end
      Wrap: begin
        if (borrowed_q) change_o.position <= change_o.position + position_t'(message_packets_q);
        state_q <= Finish;
      end
      default: begin
        if (go_back_0_i) begin
          change_o.index <= change_o.index - index_t'(change_o.position);
          change_o.psn <= change_o.psn - psn_t'(change_o.position);
          change_o.position <= '0;
        end
        valid_o <= !before_start_q;
        state_q <= Idle;
      end
    endcase
    if (rst_i) state_q <= Idle;
  end
endmodule
