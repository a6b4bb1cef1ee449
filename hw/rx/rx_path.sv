// From the MAC to a finished arrival: parser, payload check, connection, rules and responder. Frames
// that a rule has put off come back in between the others.
// It never stalls; eighteen cycles of latency.
module rx_path import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic             clk_i,
  input  logic             rst_i,
  input  stamp_t           now_i,
  input  sweep_t           sweep_i,
  input  settings_t        settings_i,
  input  intake_t          intake_i,

  input  logic             connect_valid_i,
  input  connect_command_t connect_i,
  output logic             connect_taken_o,
  input  logic             no_rules_i,
  input  logic             rule_write_i,
  input  rule_command_t    rule_i,

  input  logic             mac_valid_i,
  input  beat_t            mac_beat_i,
  input  logic             mac_bad_fcs_i,

  // The parser's output, and in the same cycle what the recorder and the intake make of it.
  output logic             parsed_valid_o,
  output word_t            parsed_data_o,
  output logic             parsed_last_o,
  output arrival_t         parsed_o,
  input  logic             record_room_i,
  input  logic             bytes_lost_i,
  input  beat_index_t      kept_words_i,
  input  logic             intake_accepts_i,

  // Seven cycles later, and one cycle after that the intake's parcel.
  output logic             ruled_valid_o,
  output arrival_t         ruled_o,
  input  parcel_t          parcel_i,

  output logic             held_valid_o,
  output held_t            held_o,
  input  logic             replay_valid_i,
  input  record_t          replay_i,
  output logic             replay_taken_o,

  output logic             valid_o,
  output arrival_t         arrival_o,
  output logic [2:0]       answer_valid_o,
  output answer_t          answer_o[3],
  output logic             response_valid_o,
  output response_t        response_o,
  output logic             feedback_valid_o,
  output feedback_t        feedback_o,
  output logic             pause_valid_o,  // with the time at which it takes effect
  output pause_t           pause_o,
  output logic             busy_o
);
  // Let go at this offset from its time, a frame comes back just where a new one of that time would.
  localparam int unsigned ReplayLag = 6;
  localparam int unsigned IntakeLead = 6;

  arrival_t admitted_q;
  reception_t reception;
  sequel_t sequel;
  pause_t pause;
  logic frame_ends, admitted_valid_q, wrong_payload, paused;
  logic [2:0] busy;

  rx_parser u_parser (
    .clk_i, .rst_i, .now_i, .mac_i(settings_i.mac), .intake_i,
    .valid_i(mac_valid_i), .beat_i(mac_beat_i), .bad_fcs_i(mac_bad_fcs_i),
    .valid_o(parsed_valid_o), .data_o(parsed_data_o), .last_o(parsed_last_o), .arrival_o(parsed_o),
    .pause_valid_o(paused), .pause_o(pause), .busy_o(busy[0])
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
    admitted_valid_q <= !rst_i && (frame_ends || replay_valid_i);
    if (frame_ends) begin
      admitted_q <= parsed_o;
      admitted_q.lost <= !record_room_i || bytes_lost_i;
      admitted_q.record.kept_words <= kept_words_i;
      admitted_q.record.forwarded <= intake_accepts_i;
    end else if (replay_valid_i) begin
      admitted_q <= '{lost: !record_room_i, sound: 1'b1, for_us: 1'b1, record: replay_i, default: '0};
    end

    pause_valid_o <= !rst_i && paused;
    if (paused) begin
      pause_o <= '{at: pause.at + stamp_t'(settings_i.pause_delay), priorities: pause.priorities & settings_i.pausable,
                   quanta: pause.quanta};
    end
  end

  connection_lookup u_lookup (
    .clk_i, .rst_i, .sweep_i,
    .connect_i(connect_taken_o), .connection_i(connect_i.connection), .reception_i(connect_i.reception),
    .no_rules_i, .rule_write_i, .rule_index_i(rule_i.index), .rule_i(rule_i.rule), .sequel_i(rule_i.sequel),
    .valid_i(admitted_valid_q), .arrival_i(admitted_q), .wrong_payload_i(wrong_payload),
    .valid_o(ruled_valid_o), .arrival_o(ruled_o), .reception_o(reception), .sequel_o(sequel), .busy_o(busy[1])
  );

  responder u_responder (
    .clk_i, .rst_i, .settings_i,
    .connect_valid_i, .connection_i(connect_i.connection), .expected_psn_i(connect_i.expected_psn), .connect_taken_o,
    .valid_i(ruled_valid_o), .arrival_i(ruled_o), .reception_i(reception),
    .valid_o, .arrival_o, .answer_valid_o, .answer_o, .response_valid_o, .response_o,
    .feedback_valid_o, .feedback_o, .busy_o(busy[2])
  );

  // ------------------------------------------------ what a rule does later

  logic sequel_valid_q;
  sequel_t sequel_q;
  record_t copy_q;

  always_ff @(posedge clk_i) begin
    held_valid_o <= 1'b0;
    if (sequel_valid_q) begin
      held_valid_o <= sequel_q.effect == EffectAnswer ? sequel_q.length != '0 : !copy_q.forwarded || parcel_i.saved;
      if (sequel_q.effect == EffectAnswer) begin
        held_o <= '{taker: ToArbiter, at: copy_q.at - stamp_t'(HeldLead),
                    content: record_t'(stored_frame(copy_q.at, sequel_q.address, sequel_q.length))};
      end else if (copy_q.forwarded) begin
        automatic parcel_t parcel = parcel_i;
        parcel.at = copy_q.at + stamp_t'(intake_i.delay);
        held_o <= '{taker: ToIntake, at: copy_q.at + stamp_t'(intake_i.delay) - stamp_t'(IntakeLead), content: record_t'(parcel)};
      end else begin
        held_o <= '{taker: ToReceiver, at: copy_q.at + stamp_t'(ReplayLag), content: copy_q};
      end
    end
    sequel_valid_q <= !rst_i && sequel.effect != EffectNone;
    if (sequel.effect != EffectNone) begin
      sequel_q <= sequel;
      copy_q <= ruled_o.record;
      copy_q.at <= ruled_o.record.at + stamp_t'(sequel.delay);
      {copy_q.copy, copy_q.effect, copy_q.kept_words} <= {1'b1, EffectNone, 9'd0};
    end
  end

  assign busy_o = busy != '0 || admitted_valid_q || replay_valid_i || sequel_valid_q || held_valid_o;
endmodule
