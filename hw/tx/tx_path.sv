// From a request to the MAC: rules, headers, payload, ICRC and the departure gate.
// It keeps line rate at every frame length. On an idle wire, a request's first beat is ready
// TxLatency - 1 cycles after valid_i.
module tx_path import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic                     clk_i,
  input  logic                     rst_i,
  input  stamp_t                   now_i,
  input  mac_t                     mac_i,
  input  logic [7:0]               cnp_class_i,

  // Stores a connection's addresses and header fields.
  input  logic                     connect_i,
  input  connection_t              connection_i,
  input  route_t                   route_i,

  input  logic                     no_rules_i,  // removes every rule
  input  logic                     rule_write_i,
  input  logic [$clog2(Rules)-1:0] rule_index_i,
  input  rule_t                    rule_i,
  input  follow_up_t               follow_up_i,

  // Writes to the store, the RAM for the payloads and raw frames that the host supplies.
  input  logic                     store_write_i,
  input  address_t                 store_address_i,
  input  word_t                    store_word_i,
  output logic                     released_o,  // a word of a raw frame has become free

  // The words of forwarded frames, from the forwarding queue.
  input  logic                     queued_valid_i,
  input  word_t                    queued_i,
  output logic                     queued_taken_o,

  // A request may still come in the cycle after room_o falls.
  output logic                     room_o,
  input  logic                     valid_i,
  input  tx_request_t              tx_request_i,

  // A frame that a rule wants sent later, for held_frames.
  output logic                     held_valid_o,
  output held_t                    held_o,

  output logic                     mac_valid_o,
  output beat_t                    mac_beat_o,
  input  logic                     mac_ready_i,

  output logic                     record_valid_o,
  output record_t                  record_o,
  output delay_t                   lateness_o,
  output activity_t                activity_o
);
  tx_request_t ruled, ruled_q;  // the request that the rules have just decided on
  follow_up_t follow_up;
  packet_e packet;
  plan_t header_plan, new_plan, plan;
  beat_t bare_beat, beat;  // before and after the ICRC is inserted
  icrc_place_t place;
  logic has_built_headers, ruled_valid, drop, mark, corrupt, new_plan_valid, plan_room, plan_valid,
      plan_taken;
  logic bare_valid, beat_valid, frame_room, beat_room;
  logic [7:0] beats_left;
  logic [3:0] busy;
  activity_t gate_activity;

  // The budget admits enough short frames to fill the stages before the builder, but too few to fill
  // u_plans.
  beat_budget #(.Beats(18)) u_budget (
    .clk_i, .rst_i,
    .enter_i(valid_i), .enter_bytes_i(tx_request_i.bytes),
    .leave_i(plan_taken), .leave_bytes_i(bytes_t'(plan.record.payload_bytes)), .extra_beats_i(beats_left), .room_o
  );

  assign has_built_headers = tx_request_i.source inside {FromPattern, FromPayload};
  assign packet = has_built_headers ?
      packet_kind_of(tx_request_i.opcode, tx_request_i.extension.aeth_or_imm[31:24]) : PacketOther;

  rule_table #(.QpBits($bits(connection_t))) u_rules (
    .clk_i, .rst_i,
    .clear_i(no_rules_i), .write_i(rule_write_i), .index_i(rule_index_i), .rule_i, .follow_up_i,
    .valid_i(valid_i && has_built_headers && !tx_request_i.copy), .packet_i(packet),
    .forwarded_i(1'b0),
    .qp_i(tx_request_i.connection), .psn_i(tx_request_i.psn),
    .drop_o(drop), .mark_o(mark), .corrupt_o(corrupt), .follow_up_o(follow_up)
  );

  header_builder u_headers (
    .clk_i, .rst_i, .mac_i, .cnp_class_i, .connect_i, .connection_i, .route_i,
    .valid_i, .tx_request_i, .packet_i(packet), .drop_i(drop), .mark_i(mark), .corrupt_i(corrupt),
    .ruled_valid_o(ruled_valid), .ruled_o(ruled), .valid_o(new_plan_valid), .plan_o(header_plan),
    .busy_o(busy[0])
  );

  // A rule's follow-up is a later frame: the delayed original, a duplicate, or a stored answer. Its
  // delay counts from when the original would leave on an idle wire, which is no sooner than
  // earliest_q.
  stamp_t earliest_q, follow_up_at_q;
  follow_up_t follow_up_q;
  tx_request_t copy_q;
  logic follow_up_valid_q;

  always_ff @(posedge clk_i) begin
    held_valid_o <= follow_up_valid_q;
    if (follow_up_valid_q) begin
      automatic tx_request_t request = copy_q;
      request.at = follow_up_at_q;
      if (follow_up_q.effect == EffectAnswer) request = stored_frame(follow_up_at_q, follow_up_q.address, follow_up_q.length);
      held_o <= '{consumer: ToArbiter, at: follow_up_at_q - stamp_t'(HeldLead), content: record_t'(request)};
    end
    follow_up_valid_q <= !rst_i && follow_up.effect != EffectNone;
    if (follow_up.effect != EffectNone) begin
      {follow_up_q, follow_up_at_q} <= {follow_up, ruled_q.at + stamp_t'(follow_up.delay)};
      copy_q <= ruled_q;
    end
    if (ruled_valid) begin
      ruled_q <= ruled;
      {ruled_q.copy, ruled_q.unscheduled, ruled_q.mark, ruled_q.corrupt} <= {2'b10, mark, corrupt};
      ruled_q.at <= ruled.at < earliest_q ? earliest_q : ruled.at;
    end
    // earliest_q applies to the request that is in `ruled` in the next cycle. The arbiter took that
    // request three cycles ago, so it can leave TxLatency - 3 cycles from now.
    earliest_q <= later(now_i, TxLatency - 3);
  end

  always_comb begin
    new_plan = header_plan;
    new_plan.record.effect = follow_up.effect;
    new_plan.withheld = is_withheld(header_plan.withheld, follow_up.effect);
  end

  fifo #(.T(plan_t), .Depth(16)) u_plans (
    .clk_i, .rst_i,
    .room_o(plan_room), .push_i(new_plan_valid), .data_i(new_plan),
    .valid_o(plan_valid), .data_o(plan), .pop_i(plan_taken), .busy_o(busy[1])
  );

  frame_builder u_builder (
    .clk_i, .rst_i, .store_write_i, .store_address_i, .store_word_i, .released_o,
    .plan_valid_i(plan_valid && frame_room), .plan_i(plan), .plan_taken_o(plan_taken), .beats_left_o(beats_left),
    .queued_valid_i, .queued_i, .queued_taken_o,
    .room_i(beat_room), .valid_o(bare_valid), .beat_o(bare_beat), .place_o(place), .busy_o(busy[2])
  );

  icrc_insert u_icrc (
    .clk_i, .rst_i, .valid_i(bare_valid), .beat_i(bare_beat), .place_i(place),
    .valid_o(beat_valid), .beat_o(beat), .busy_o(busy[3])
  );

  departure_gate u_gate (
    .clk_i, .rst_i, .now_i,
    .frame_room_o(frame_room), .frame_push_i(plan_taken), .frame_i(plan.record),
    .beat_room_o(beat_room), .beat_push_i(beat_valid), .beat_i(beat),
    .mac_valid_o, .mac_beat_o, .mac_ready_i, .record_valid_o, .record_o, .lateness_o, .activity_o(gate_activity)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_i) assert (!new_plan_valid || plan_room) else $error("the budget let in too many frames");
  end

  assign activity_o = merge_activity(gate_activity, busy_if(busy != '0 || plan_valid || follow_up_valid_q || held_valid_o));
endmodule
