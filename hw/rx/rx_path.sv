// The receive pipeline: parser, payload check, connection lookup, rules and responder. Frames that a
// rule has delayed are replayed into it between new frames. It never stalls; eighteen cycles of
// latency.
module rx_path import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic             clk_i,
  input  logic             rst_i,
  input  stamp_t           now_i,
  input  sweep_t           sweep_i,  // clears the tables after reset
  input  settings_t        settings_i,
  input  intake_t          intake_i,  // the forwarding settings

  input  logic             connect_valid_i,
  input  connect_command_t connect_i,
  output logic             connect_taken_o,
  input  logic             no_rules_i,  // deletes every rule
  input  logic             rule_write_i,
  input  rule_command_t    rule_i,

  input  logic             mac_valid_i,
  input  beat_t            mac_beat_i,
  input  logic             mac_bad_fcs_i,

  // The parser's output. The four inputs below answer it in the same cycle.
  output logic             parsed_valid_o,
  output word_t            parsed_data_o,
  output logic             parsed_last_o,
  output arrival_t         parsed_o,
  // The recorder has room for the record.
  input  logic             record_room_i,
  // The recorder lost the frame's bytes.
  input  logic             bytes_lost_i,
  // How many words of the frame's bytes the recorder kept.
  input  beat_index_t      kept_words_i,
  // forward_intake will forward the frame.
  input  logic             intake_accepts_i,

  // The frame with the rules' result, seven cycles later. One cycle after that, forward_intake
  // returns a descriptor, which says where it has saved a copy of the frame.
  output logic             ruled_valid_o,
  output arrival_t         ruled_o,
  input  descriptor_t      descriptor_i,

  // Frames that a rule delays, duplicates or answers with go to held_frames, to wait for their
  // time. Those that are to be received come back as replay_i.
  output logic             held_valid_o,
  output held_t            held_o,
  input  logic             replay_valid_i,
  input  record_t          replay_i,
  output logic             replay_taken_o,

  // Each frame's finished record, and the reflexes that `responder` triggers for it.
  output logic             valid_o,
  output arrival_t         arrival_o,
  output logic [2:0]       answer_valid_o,
  output answer_t          answer_o[3],
  output logic             read_job_valid_o,
  output read_job_t        read_job_o,
  output logic             feedback_valid_o,
  output feedback_t        feedback_o,
  output logic             pause_valid_o,  // with the time at which it takes effect
  output pause_t           pause_o,
  output logic             busy_o
);
  // A delayed frame is released this many cycles after its new timestamp. It then enters the lookup
  // in the same cycle as a frame from the wire with that timestamp would.
  localparam int unsigned ReplayLag = 6;
  // A delayed forwarded frame returns to forward_intake this many cycles before it is due there.
  localparam int unsigned IntakeLead = 6;

  arrival_t lookup_input_q;
  reception_t reception;
  follow_up_t follow_up;
  pause_t pause;
  logic frame_ends, lookup_valid_q, wrong_payload, pause_parsed;
  logic [2:0] busy;

  rx_parser u_parser (
    .clk_i, .rst_i, .now_i, .mac_i(settings_i.mac), .intake_i,
    .valid_i(mac_valid_i), .beat_i(mac_beat_i), .bad_fcs_i(mac_bad_fcs_i),
    .valid_o(parsed_valid_o), .data_o(parsed_data_o), .last_o(parsed_last_o), .arrival_o(parsed_o),
    .pause_valid_o(pause_parsed), .pause_o(pause), .busy_o(busy[0])
  );

  payload_checker u_payloads (
    .clk_i, .rst_i, .enable_i(settings_i.check_payloads),
    .valid_i(parsed_valid_o), .data_i(parsed_data_o), .last_i(parsed_last_o),
    .payload_at_i(parsed_o.payload_at), .payload_end_i(parsed_o.payload_end),
    .pattern_i(pattern_of(parsed_o.record.psn, parsed_o.record.destination_qp)), .wrong_o(wrong_payload)
  );

  assign frame_ends = parsed_valid_o && parsed_last_o;
  assign replay_taken_o = replay_valid_i && !frame_ends;

  always_ff @(posedge clk_i) begin
    lookup_valid_q <= !rst_i && (frame_ends || replay_valid_i);
    if (frame_ends) begin
      lookup_input_q <= parsed_o;
      lookup_input_q.lost <= !record_room_i || bytes_lost_i;
      lookup_input_q.record.kept_words <= kept_words_i;
      lookup_input_q.record.forwarded <= intake_accepts_i;
    end else if (replay_valid_i) begin
      lookup_input_q <= '{lost: !record_room_i, well_formed: 1'b1, for_us: 1'b1, record: replay_i,
          default: '0};
    end

    pause_valid_o <= !rst_i && pause_parsed;
    if (pause_parsed) begin
      pause_o <= '{at: pause.at + stamp_t'(settings_i.pause_delay), priorities: pause.priorities & settings_i.pausable,
                   quanta: pause.quanta};
    end
  end

  connection_lookup u_lookup (
    .clk_i, .rst_i, .sweep_i,
    .connect_i(connect_taken_o), .connection_i(connect_i.connection), .reception_i(connect_i.reception),
    .no_rules_i, .rule_write_i, .rule_index_i(rule_i.index), .rule_i(rule_i.rule), .follow_up_i(rule_i.follow_up),
    .valid_i(lookup_valid_q), .arrival_i(lookup_input_q), .wrong_payload_i(wrong_payload),
    .valid_o(ruled_valid_o), .arrival_o(ruled_o), .reception_o(reception), .follow_up_o(follow_up), .busy_o(busy[1])
  );

  responder u_responder (
    .clk_i, .rst_i, .settings_i,
    .connect_valid_i, .connection_i(connect_i.connection), .expected_psn_i(connect_i.expected_psn), .connect_taken_o,
    .valid_i(ruled_valid_o), .arrival_i(ruled_o), .reception_i(reception),
    .valid_o, .arrival_o, .answer_valid_o, .answer_o, .read_job_valid_o, .read_job_o,
    .feedback_valid_o, .feedback_o, .busy_o(busy[2])
  );

  // ------------------------------------------------ rules' delays, duplicates and answers

  logic follow_up_valid_q;
  follow_up_t follow_up_q;
  record_t copy_q;  // the frame's record, with the rule's delay added to its time

  always_ff @(posedge clk_i) begin
    held_valid_o <= 1'b0;
    if (follow_up_valid_q) begin
      // There is nothing to hold for an answer of length zero, or for a forwarded frame of which
      // forward_intake could not save a copy.
      held_valid_o <= follow_up_q.effect == EffectAnswer ? follow_up_q.length != '0 : !copy_q.forwarded || descriptor_i.saved;
      if (follow_up_q.effect == EffectAnswer) begin
        held_o <= '{consumer: ToArbiter, at: copy_q.at - stamp_t'(HeldLead),
                    content: record_t'(stored_frame(copy_q.at, follow_up_q.address, follow_up_q.length))};
      end else if (copy_q.forwarded) begin
        automatic descriptor_t descriptor = descriptor_i;
        descriptor.at = copy_q.at + stamp_t'(intake_i.delay);
        held_o <= '{consumer: ToIntake, at: copy_q.at + stamp_t'(intake_i.delay) - stamp_t'(IntakeLead), content: record_t'(descriptor)};
      end else begin
        held_o <= '{consumer: ToReceiver, at: copy_q.at + stamp_t'(ReplayLag), content: copy_q};
      end
    end
    follow_up_valid_q <= !rst_i && follow_up.effect != EffectNone;
    if (follow_up.effect != EffectNone) begin
      follow_up_q <= follow_up;
      copy_q <= ruled_o.record;
      copy_q.at <= ruled_o.record.at + stamp_t'(follow_up.delay);
      {copy_q.copy, copy_q.effect, copy_q.kept_words} <= {1'b1, EffectNone, 9'd0};
    end
  end

  assign busy_o = busy != '0 || lookup_valid_q || replay_valid_i || follow_up_valid_q ||
      held_valid_o;
endmodule
