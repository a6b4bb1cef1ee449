// From a request to the MAC: rules, headers, payload, ICRC and the departure gate.
// Line rate at every frame length. On a free wire a request's first beat is ready 22 cycles later.
module tx_path import layout_pkg::*, engine_pkg::*; (
  input  logic                     clk_i,
  input  logic                     rst_i,
  input  stamp_t                   now_i,
  input  mac_t                     mac_i,
  input  logic [7:0]               cnp_class_i,

  input  logic                     connect_i,
  input  connection_t              connection_i,
  input  route_t                   route_i,

  input  logic                     no_rules_i,
  input  logic                     rule_write_i,
  input  logic [$clog2(Rules)-1:0] rule_index_i,
  input  rule_t                    rule_i,

  output logic                     raw_room_o,
  input  logic                     raw_push_i,
  input  word_t                    raw_i,

  // A request may still come in the cycle after room_o falls.
  output logic                     room_o,
  input  logic                     valid_i,
  input  request_t                 request_i,

  output logic                     mac_valid_o,
  output beat_t                    mac_beat_o,
  input  logic                     mac_ready_i,

  output logic                     record_valid_o,
  output record_t                  record_o,
  output activity_t                activity_o
);
  request_t ruled;
  plan_t new_plan, plan;
  word_t raw;
  beat_t bare_beat, beat;
  icrc_place_t place;
  logic ruled_valid, drop, mark, new_plan_valid, plan_room, plan_valid, plan_taken, raw_valid, raw_taken;
  logic bare_valid, beat_valid, frame_room, beat_room;
  logic [5:0] busy;
  activity_t gate_activity;

  // Enough shortest frames to fill the stages before the builder, and too few to fill u_plans.
  beat_budget #(.Beats(14)) u_budget (
    .clk_i, .rst_i,
    .enter_i(valid_i), .enter_bytes_i(request_i.bytes),
    .leave_i(plan_taken), .leave_bytes_i(bytes_t'(plan.record.payload_bytes)), .room_o
  );

  rule_table #(.T(request_t)) u_rules (
    .clk_i, .rst_i,
    .clear_i(no_rules_i), .write_i(rule_write_i), .index_i(rule_index_i), .rule_i,
    .valid_i, .data_i(request_i),
    .packet_i(request_i.raw ? PacketOther : packet_of(request_i.opcode, request_i.extension.high[63:56])),
    .connection_i(request_i.connection), .psn_i(request_i.psn),
    .valid_o(ruled_valid), .data_o(ruled), .drop_o(drop), .mark_o(mark), .busy_o(busy[0])
  );

  header_builder u_headers (
    .clk_i, .rst_i, .mac_i, .cnp_class_i, .connect_i, .connection_i, .route_i,
    .valid_i(ruled_valid), .request_i(ruled), .drop_i(drop), .mark_i(mark),
    .valid_o(new_plan_valid), .plan_o(new_plan), .busy_o(busy[1])
  );

  fifo #(.T(plan_t), .Depth(16)) u_plans (
    .clk_i, .rst_i,
    .room_o(plan_room), .push_i(new_plan_valid), .data_i(new_plan),
    .valid_o(plan_valid), .data_o(plan), .pop_i(plan_taken), .busy_o(busy[2])
  );

  fifo #(.T(word_t), .Depth(Waiting)) u_raw (
    .clk_i, .rst_i,
    .room_o(raw_room_o), .push_i(raw_push_i), .data_i(raw_i),
    .valid_o(raw_valid), .data_o(raw), .pop_i(raw_taken), .busy_o(busy[3])
  );

  frame_builder u_builder (
    .clk_i, .rst_i,
    .plan_valid_i(plan_valid && frame_room), .plan_i(plan), .plan_taken_o(plan_taken),
    .raw_i(raw), .raw_taken_o(raw_taken),
    .room_i(beat_room), .valid_o(bare_valid), .beat_o(bare_beat), .place_o(place), .busy_o(busy[4])
  );

  icrc_insert u_icrc (
    .clk_i, .rst_i, .valid_i(bare_valid), .beat_i(bare_beat), .place_i(place),
    .valid_o(beat_valid), .beat_o(beat), .busy_o(busy[5])
  );

  departure_gate u_gate (
    .clk_i, .rst_i, .now_i,
    .frame_room_o(frame_room), .frame_push_i(plan_taken), .frame_i(plan.record),
    .beat_room_o(beat_room), .beat_push_i(beat_valid), .beat_i(beat),
    .mac_valid_o, .mac_beat_o, .mac_ready_i, .record_valid_o, .record_o, .activity_o(gate_activity)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      assert (!new_plan_valid || plan_room) else $error("the budget let in too many frames");
      assert (!raw_taken || raw_valid) else $error("a raw frame was planned before its bytes came");
    end
  end

  assign activity_o = either(gate_activity, busy_if(busy != '0 || plan_valid));
endmodule
