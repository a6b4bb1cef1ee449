// Holds each frame next to the MAC until its departure time, and timestamps it as it leaves. A late
// frame leaves at once, and is flagged if it is more than two cycles late. A frame that a rule has
// dropped or delayed (withheld) has a record but no beats, and is timestamped when it would have
// left.
//
// At most one frame starts every two cycles. Frames of two or more beats can leave back to back.
module departure_gate import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic      clk_i,
  input  logic      rst_i,
  input  stamp_t    now_i,

  output logic      frame_room_o,
  input  logic      frame_push_i,
  input  record_t   frame_i,  // frame_i.at is the scheduled departure

  // Once a frame's first beat has come, the rest must follow for as long as there is room.
  output logic      beat_room_o,
  input  logic      beat_push_i,
  input  beat_t     beat_i,

  output logic      mac_valid_o,
  output beat_t     mac_beat_o,
  input  logic      mac_ready_i,

  // Valid two cycles after the frame's first beat. The lateness is in cycles, and saturates.
  output logic      record_valid_o,
  output record_t   record_o,
  output delay_t    lateness_o,
  output activity_t activity_o
);
  // The beats that frame_builder and icrc_insert may still deliver after beat_room_o falls.
  localparam int unsigned BeatsInFlight = 10;

  logic due, withheld_q, beat_valid, beats_busy, in_frame_q, beat_sent, departs, departed_q;
  record_t frame, departed_frame_q;
  stamp_t lateness_q;
  activity_t frame_activity;

  timed_queue #(.T(record_t), .Depth(32)) u_frames (
    .clk_i, .rst_i, .now_i,
    .room_o(frame_room_o), .push_i(frame_push_i), .data_i(frame_i),
    .hold_i(1'b0), .due_o(due), .data_o(frame), .pop_i(departs), .activity_o(frame_activity)
  );

  fifo #(.T(beat_t), .Depth(32), .Slack(BeatsInFlight)) u_beats (
    .clk_i, .rst_i,
    .room_o(beat_room_o), .push_i(beat_push_i), .data_i(beat_i),
    .valid_o(beat_valid), .data_o(mac_beat_o), .pop_i(beat_sent), .busy_o(beats_busy)
  );

  assign mac_valid_o = beat_valid && (in_frame_q || (due && !withheld_q));
  assign beat_sent = mac_valid_o && mac_ready_i;
  assign departs = due && !in_frame_q && (withheld_q || beat_sent);

  always_ff @(posedge clk_i) begin
    if (departed_q) begin
      record_o <= departed_frame_q;
      record_o.late <= !departed_frame_q.unscheduled && lateness_q > 2;
      lateness_o <= lateness_q[47:32] != '0 ? '1 : lateness_q[31:0];
    end
    if (departs) begin
      departed_frame_q <= frame;
      departed_frame_q.at <= now_i;
      lateness_q <= now_i - frame.at;
    end
    {record_valid_o, departed_q} <= {departed_q, departs};
    withheld_q <= is_withheld(frame.dropped, frame.effect);
    if (beat_sent) in_frame_q <= !mac_beat_o.last;
    if (rst_i) begin
      {record_valid_o, departed_q, in_frame_q} <= '0;
    end else begin
      assert (!in_frame_q || beat_valid) else $error("a hole in a frame would underflow the MAC");
    end
  end

  assign activity_o = merge_activity(frame_activity, busy_if(beats_busy || in_frame_q || departed_q || record_valid_o));
endmodule
