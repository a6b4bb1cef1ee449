// Turns a NAK into a timed rewind, which takes a train back to the NAKed packet. The rewind needs
// that packet's position in its message, which takes a division by the packets of a message. The
// division is a multiplication by the reciprocal, with one correction.
//
// One NAK a cycle; eight cycles of latency. A NAK for a packet not yet sent is dropped.
module nak_rewinder import layout_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  delay_t      delay_i,  // from the NAK to the retransmission
  input  logic        go_back_0_i,  // rewind to the start of the NAKed message

  // A NAK's arrival time and PSN, and the state of its train.
  input  logic        valid_i,
  input  stamp_t      at_i,
  input  psn_t        psn_i,
  input  slot_t       slot_i,
  input  cursor_t     cursor_i,
  input  position_t   last_position_i,  // the packets of a message, minus one
  input  logic [24:0] reciprocal_i,  // 2^24 / the packets of a message, rounded down

  output logic        valid_o,
  output rewind_t     rewind_o,
  output logic        busy_o
);
  typedef struct packed {
    logic        sent;  // the train has sent the NAKed packet
    logic [23:0] message_packets;
    rewind_t     to;  // starts as the train's cursor, and ends as the NAKed packet
  } job_t;

  // Registers are numbered by their stage.
  logic [7:1] valid_q;
  job_t job1_q, job2_q, job3_q, job4_q, job5_q, job6_q, job7_q;
  psn_t back1_q;  // packets from the NAKed one to the cursor, the train's next packet
  position_t left1_q;  // the packets of the current message after the cursor's
  psn_t to_end2_q;  // from the NAKed packet to the last of the current message, in packets
  psn_t quotient3_q, quotient4_q;  // to_end2_q in whole messages; it may be one too few
  psn_t whole_packets5_q;  // the packets of those whole messages
  logic [24:0] reciprocal1_q, reciprocal2_q;
  // The NAKed packet's position, counted from the start of the current message. It is negative
  // for an earlier message, until whole messages are added to it.
  logic [23:0] position2_q, position3_q, position4_q, position5_q, position6_q;

  always_ff @(posedge clk_i) begin
    valid_o <= 1'b0;
    if (valid_q != '0) begin
      valid_o <= valid_q[7] && job7_q.sent;
      rewind_o <= job7_q.to;
      if (go_back_0_i) begin
        rewind_o.index <= job7_q.to.index - index_t'(job7_q.to.position);
        rewind_o.psn <= job7_q.to.psn - psn_t'(job7_q.to.position);
        rewind_o.position <= '0;
      end
      job7_q <= job6_q;
      // The correction: a position that is still negative needs one more message.
      job7_q.to.position <= position_t'(position6_q + (position6_q[23] ? job6_q.message_packets : '0));
      {job6_q, position6_q} <= {job5_q, position5_q + whole_packets5_q};
      {job5_q, position5_q, whole_packets5_q} <=
          {job4_q, position4_q, psn_t'(quotient4_q * job4_q.message_packets)};
      {job4_q, position4_q, quotient4_q} <= {job3_q, position3_q, quotient3_q};
      {job3_q, position3_q, quotient3_q} <= {job2_q, position2_q, psn_t'((48'(to_end2_q) * 48'(reciprocal2_q)) >> 24)};
      job2_q <= job1_q;
      // The NAKed packet must be neither past the cursor (back1_q negative) nor before the train's
      // first packet.
      job2_q.sent <= job1_q.sent && !back1_q[23] && job1_q.to.index >= index_t'(back1_q);
      job2_q.to.index <= job1_q.to.index - index_t'(back1_q);
      {position2_q, to_end2_q, reciprocal2_q} <= {24'(job1_q.to.position) - back1_q, back1_q + psn_t'(left1_q), reciprocal1_q};
    end
    if (valid_i) begin
      job1_q <= '{
        sent: cursor_i.active,
        message_packets: 24'(last_position_i) + 1'b1,
        to: '{kind: ChangeRewind, at: at_i + stamp_t'(delay_i), slot: slot_i, tag: cursor_i.tag,
              index: cursor_i.index, position: cursor_i.position, psn: psn_i}
      };
      {back1_q, left1_q, reciprocal1_q} <= {cursor_i.psn - psn_i, last_position_i - cursor_i.position, reciprocal_i};
    end
    valid_q <= rst_i ? '0 : {valid_q[6:1], valid_i};
  end

  assign busy_o = valid_q != '0 || valid_o;
endmodule
