// One 100G port: commands in, records out, and the MAC's two streams.
module port_engine import layout_pkg::*, engine_pkg::*; (
  input  logic      clk_i,
  input  logic      rst_i,
  input  stamp_t    now_i,
  input  sweep_t    sweep_i,
  // While low, no frame is started and arrivals fire no reflex.
  input  logic      enable_i,

  input  logic      command_valid_i,
  input  word_t     command_i,
  output logic      command_taken_o,

  // Two more words may come after record_room_i falls.
  input  logic      record_room_i,
  output logic      record_valid_o,
  output word_t     record_o,

  output logic      tx_valid_o,
  output beat_t     tx_beat_o,
  input  logic      tx_ready_i,
  input  logic      rx_valid_i,
  input  beat_t     rx_beat_i,
  input  logic      rx_bad_fcs_i,

  output counters_t counters_o,
  output activity_t activity_o
);
  // ------------------------------------------------ commands

  word_t word;
  settings_t settings;
  connect_command_t connect;
  train_command_t train;
  change_command_t change;
  rule_command_t rule;
  stamp_t raw_at;
  bytes_t raw_length;
  logic connect_valid, connect_taken, train_valid, train_taken, change_push, change_room;
  logic rule_write, no_rules, raw_word_push, raw_word_room, raw_push, raw_room;
  logic [4:0] busy;

  command_decoder u_commands (
    .clk_i, .rst_i,
    .valid_i(command_valid_i), .word_i(command_i), .taken_o(command_taken_o),
    .word_o(word), .settings_o(settings),
    .connect_valid_o(connect_valid), .connect_taken_i(connect_taken),
    .train_valid_o(train_valid), .train_taken_i(train_taken),
    .change_push_o(change_push), .change_room_i(change_room),
    .rule_write_o(rule_write), .no_rules_o(no_rules),
    .raw_word_push_o(raw_word_push), .raw_word_room_i(raw_word_room),
    .raw_push_o(raw_push), .raw_at_o(raw_at), .raw_length_o(raw_length), .raw_room_i(raw_room),
    .busy_o(busy[0])
  );

  assign connect = word[$bits(connect_command_t)-1:0];
  assign train = word[$bits(train_command_t)-1:0];
  assign change = word[$bits(change_command_t)-1:0];
  assign rule = word[$bits(rule_command_t)-1:0];

  // ------------------------------------------------ receiving

  word_t parsed_data;
  arrival_t parsed, reserved, found, received;
  reception_t reception;
  answer_t answers[3];
  feedback_t feedback;
  logic [2:0] answer_valid;
  logic parsed_valid, parsed_last, reserved_valid, found_valid, received_valid, feedback_valid;

  rx_parser u_parser (
    .clk_i, .rst_i, .now_i, .mac_i(settings.mac),
    .valid_i(rx_valid_i), .beat_i(rx_beat_i), .bad_fcs_i(rx_bad_fcs_i),
    .valid_o(parsed_valid), .data_o(parsed_data), .last_o(parsed_last), .arrival_o(parsed), .busy_o(busy[1])
  );

  connection_lookup u_lookup (
    .clk_i, .rst_i, .sweep_i,
    .connect_i(connect_taken), .connection_i(connect.connection), .reception_i(connect.reception),
    .no_rules_i(no_rules), .rule_write_i(rule_write && rule.received), .rule_index_i(rule.index), .rule_i(rule.rule),
    .valid_i(reserved_valid), .arrival_i(reserved),
    .valid_o(found_valid), .arrival_o(found), .reception_o(reception), .busy_o(busy[2])
  );

  responder u_responder (
    .clk_i, .rst_i,
    .ack_delay_i(settings.ack_delay), .nak_delay_i(settings.nak_delay),
    .cnp_delay_i(settings.cnp_delay), .cnp_interval_i(settings.cnp_interval),
    .connect_valid_i(connect_valid), .connection_i(connect.connection),
    .expected_psn_i(connect.expected_psn), .connect_taken_o(connect_taken),
    .valid_i(found_valid), .arrival_i(found), .reception_i(reception),
    .valid_o(received_valid), .arrival_o(received),
    .answer_valid_o(answer_valid), .answer_o(answers),
    .feedback_valid_o(feedback_valid), .feedback_o(feedback), .busy_o(busy[3])
  );

  // ------------------------------------------------ sending

  request_t train_request, request;
  record_t sent;
  logic train_due, train_pop, request_room, request_valid, sent_valid, lost_feedback, lost_answer;
  activity_t train_activity, arbiter_activity, tx_activity;

  train_scheduler u_trains (
    .clk_i, .rst_i, .now_i, .sweep_i,
    .window_delay_i(settings.window_delay), .rewind_delay_i(settings.rewind_delay), .go_back_0_i(settings.go_back_0),
    .start_valid_i(train_valid), .start_i(train), .start_taken_o(train_taken),
    .change_room_o(change_room), .change_push_i(change_push), .change_i(change.change),
    .feedback_valid_i(feedback_valid && enable_i), .feedback_i(feedback), .lost_o(lost_feedback),
    .due_o(train_due), .request_o(train_request), .pop_i(train_pop), .activity_o(train_activity)
  );

  tx_arbiter u_arbiter (
    .clk_i, .rst_i, .now_i,
    .answer_valid_i(enable_i ? answer_valid : '0), .answer_i(answers), .lost_o(lost_answer),
    .raw_room_o(raw_room), .raw_push_i(raw_push), .raw_at_i(raw_at), .raw_length_i(raw_length),
    .train_due_i(train_due), .train_i(train_request), .train_pop_o(train_pop),
    .room_i(request_room && enable_i), .valid_o(request_valid), .request_o(request), .activity_o(arbiter_activity)
  );

  tx_path u_tx (
    .clk_i, .rst_i, .now_i, .mac_i(settings.mac), .cnp_class_i(settings.cnp_class),
    .connect_i(connect_taken && connect.reception.open), .connection_i(connect.connection), .route_i(connect.route),
    .no_rules_i(no_rules), .rule_write_i(rule_write && !rule.received), .rule_index_i(rule.index), .rule_i(rule.rule),
    .raw_room_o(raw_word_room), .raw_push_i(raw_word_push), .raw_i(word),
    .room_o(request_room), .valid_i(request_valid), .request_i(request),
    .mac_valid_o(tx_valid_o), .mac_beat_o(tx_beat_o), .mac_ready_i(tx_ready_i),
    .record_valid_o(sent_valid), .record_o(sent), .activity_o(tx_activity)
  );

  // ------------------------------------------------ records and counters

  logic [1:0] lost_records;

  recorder u_recorder (
    .clk_i, .rst_i, .keep_whole_frames_i(settings.keep_whole_frames),
    .sent_valid_i(sent_valid), .sent_i(sent),
    .parsed_valid_i(parsed_valid), .parsed_data_i(parsed_data), .parsed_last_i(parsed_last), .parsed_i(parsed),
    .reserved_valid_o(reserved_valid), .reserved_o(reserved),
    .received_valid_i(received_valid), .received_i(received),
    .room_i(record_room_i), .valid_o(record_valid_o), .word_o(record_o), .lost_o(lost_records), .busy_o(busy[4])
  );

  logic [CounterCount-1:0][1:0] steps_q;

  always_ff @(posedge clk_i) begin
    if (steps_q != '0) begin
      for (int i = 0; i < CounterCount; i++) counters_o[i] <= counters_o[i] + count_t'(steps_q[i]);
    end
    steps_q[CountSent] <= 2'(sent_valid && !sent.dropped);
    steps_q[CountReceived] <= 2'(received_valid);
    steps_q[CountBadFcs] <= 2'(received_valid && received.record.bad_fcs);
    steps_q[CountBadIcrc] <= 2'(received_valid && received.record.bad_icrc);
    steps_q[CountLostRecords] <= 2'(lost_records[0]) + 2'(lost_records[1]);
    steps_q[CountLostReflexes] <= 2'(lost_feedback) + 2'(lost_answer);
    if (rst_i) begin
      counters_o <= '0;
      steps_q <= '0;
    end
  end

  assign activity_o = either(either(train_activity, arbiter_activity), either(tx_activity, busy_if(busy != '0)));
endmodule
