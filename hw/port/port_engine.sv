// One 100G port, on its MAC's clock: commands in, records out, and the MAC's two streams.
module port_engine import layout_pkg::*, wire_pkg::*, engine_pkg::*; #(
  parameter bit IdleSkipping = 1'b1  // report activity_o, so that a simulator can skip idle cycles
) (
  input  logic          clk_i,
  input  logic          rst_i,
  input  stamp_t        now_i,
  input  logic          odd_i,  // high in every other cycle
  // While low, no frame is started and received frames trigger no reflex.
  input  logic          enable_i,
  output logic          ready_o,  // the tables have been cleared after reset

  input  logic          command_valid_i,
  input  word_t         command_i,
  output logic          command_taken_o,

  // Two more words may come after record_room_i falls.
  input  logic          record_room_i,
  output logic          record_valid_o,
  output word_t         record_o,

  // The host's read of one counter or histogram bucket.
  input  logic          query_valid_i,
  input  query_t        query_i,
  output logic          query_taken_o,  // reply_o is valid in the same cycle
  output reply_t        reply_o,

  // Forwarded frames, to the other port and from it.
  input  logic          forward_room_i,
  output logic          forward_valid_o,
  output forward_word_t forward_word_o,
  input  logic          peer_congested_i,  // the other port's congested_o
  input  logic          forward_valid_i,
  input  forward_word_t forward_word_i,
  output logic          congested_o,  // this port's forwarding queue calls for a PFC pause

  output logic          tx_valid_o,
  output beat_t         tx_beat_o,
  input  logic          tx_ready_i,
  input  logic          rx_valid_i,
  input  beat_t         rx_beat_i,
  input  logic          rx_bad_fcs_i,

  output activity_t     activity_o
);
  // After reset, the sweep counts through every table index, so that each stage can clear its RAMs.
  sweep_t sweep_q;
  logic out_of_reset_q;

  always_ff @(posedge clk_i) begin
    if (sweep_q.active) sweep_q <= '{active: sweep_q.index != '1, index: sweep_q.index + 1'b1};
    if (!out_of_reset_q) sweep_q <= '{active: 1'b1, index: '0};
    {out_of_reset_q, ready_o} <= {1'b1, out_of_reset_q && !sweep_q.active};
    if (rst_i) {sweep_q, out_of_reset_q, ready_o} <= '0;
  end

  // ------------------------------------------------ commands

  word_t word;
  settings_t settings;
  intake_t intake;  // how received frames are forwarded
  queue_t queue_settings;
  pace_t pace;
  connect_command_t connect;
  change_command_t change;
  rule_command_t rule;
  raw_command_t raw;
  address_t store_address, raw_address;
  logic connect_valid, connect_taken, train_valid, train_taken, change_push, change_room;
  logic rule_write, no_rules, store_write, raw_word_freed, raw_push, raw_room;
  logic [3:0] busy;

  command_decoder u_commands (
    .clk_i, .rst_i, .now_i,
    .valid_i(command_valid_i && ready_o), .word_i(command_i), .taken_o(command_taken_o),
    .word_o(word), .settings_o(settings), .intake_o(intake), .queue_o(queue_settings),
    .pace_o(pace),
    .connect_valid_o(connect_valid), .connect_taken_i(connect_taken),
    .train_valid_o(train_valid), .train_taken_i(train_taken),
    .change_push_o(change_push), .change_room_i(change_room),
    .rule_write_o(rule_write), .no_rules_o(no_rules),
    .store_write_o(store_write), .store_address_o(store_address), .released_i(raw_word_freed),
    .raw_push_o(raw_push), .raw_o(raw), .raw_address_o(raw_address), .raw_room_i(raw_room), .busy_o(busy[0])
  );

  assign connect = connect_command_t'(word);
  assign change = change_command_t'(word);
  assign rule = rule_command_t'(word);

  // ------------------------------------------------ receiving

  word_t parsed_data;
  arrival_t parsed, ruled, received;  // a frame after the parser, the rules, and all of rx_path
  beat_index_t kept_words;  // how many words of the frame's bytes follow its record
  descriptor_t descriptor;
  answer_t new_answers[3];  // an ACK, a NAK and a CNP
  read_job_t read_job;
  feedback_t feedback;
  pause_t pause;
  held_t held[2];  // frames that rules have delayed: 0 on sending, 1 on receiving
  record_t released_frame;  // such a frame when its time has come, to be replayed
  consumer_e consumer;  // the module that takes it
  logic [2:0] answer_valid;
  logic [1:0] held_valid;
  logic parsed_valid, parsed_last, record_room, bytes_lost, intake_accepts, ruled_valid, received_valid;
  logic read_job_valid, feedback_valid, pause_valid, held_due, replay_taken;

  rx_path u_rx (
    .clk_i, .rst_i, .now_i, .sweep_i(sweep_q), .settings_i(settings), .intake_i(intake),
    .connect_valid_i(connect_valid), .connect_i(connect), .connect_taken_o(connect_taken),
    .no_rules_i(no_rules), .rule_write_i(rule_write && rule.received), .rule_i(rule),
    .mac_valid_i(rx_valid_i), .mac_beat_i(rx_beat_i), .mac_bad_fcs_i(rx_bad_fcs_i),
    .parsed_valid_o(parsed_valid), .parsed_data_o(parsed_data), .parsed_last_o(parsed_last), .parsed_o(parsed),
    .record_room_i(record_room), .bytes_lost_i(bytes_lost), .kept_words_i(kept_words), .intake_accepts_i(intake_accepts),
    .ruled_valid_o(ruled_valid), .ruled_o(ruled), .descriptor_i(descriptor),
    .held_valid_o(held_valid[1]), .held_o(held[1]),
    .replay_valid_i(held_due && consumer == ToReceiver), .replay_i(released_frame), .replay_taken_o(replay_taken),
    .valid_o(received_valid), .arrival_o(received), .answer_valid_o(answer_valid), .answer_o(new_answers),
    .read_job_valid_o(read_job_valid), .read_job_o(read_job), .feedback_valid_o(feedback_valid), .feedback_o(feedback),
    .pause_valid_o(pause_valid), .pause_o(pause), .busy_o(busy[1])
  );

  // ------------------------------------------------ the sources of frames, as tx_arbiter numbers them

  logic [8:0] due, pop;
  activity_t [8:0] source_activities;
  tx_request_t pause_request, held_request, raw_request, forwarded_request, read_response, train_request;
  answer_t answers[3];
  paused_t paused[8];
  logic [7:0] paused_priorities;
  // A bit for each queue that can overflow.
  logic [5:0] lost_reflexes;
  logic [2:0] lost_frames;
  logic held_room, forward_valid, queued_valid, queued_taken, queue_marked, queue_dropped;
  word_t queued_word;
  activity_t pause_activity, held_activity, intake_activity, tx_activity;

  pause_timers u_pauses (
    .clk_i, .rst_i, .now_i, .quantum_i(settings.quantum),
    .valid_i(pause_valid && enable_i), .pause_i(pause), .lost_o(lost_reflexes[5]),
    .trains_o(paused), .paused_priorities_o(paused_priorities), .activity_o(pause_activity)
  );

  pause_sender u_pause_sender (
    .clk_i, .rst_i, .now_i, .refresh_i(intake.pause_refresh),
    .congested_i(intake.enabled && (intake.hairpin ? congested_o : peer_congested_i)),
    .due_o(due[0]), .tx_request_o(pause_request), .pop_i(pop[0]), .activity_o(source_activities[0])
  );

  for (genvar kind = 0; kind < 3; kind++) begin : gen_answers
    answer_queue u_queue (
      .clk_i, .rst_i, .now_i, .paused_priorities_i(paused_priorities),
      .valid_i(answer_valid[kind] && enable_i), .answer_i(new_answers[kind]), .lost_o(lost_reflexes[kind]),
      .due_o(due[1+kind]), .answer_o(answers[kind]), .pop_i(pop[1+kind]),
      .activity_o(source_activities[1+kind])
    );
  end

  held_frames u_held (
    .clk_i, .rst_i, .now_i, .sweep_i(sweep_q), .valid_i(held_valid), .held_i(held), .lost_o(lost_frames[0]),
    .valid_o(held_due), .consumer_o(consumer), .content_o(released_frame),
    .taken_i(consumer == ToReceiver ? replay_taken : consumer == ToIntake || held_room), .activity_o(held_activity)
  );

  timed_queue #(.T(tx_request_t), .Depth(32), .Lead(ArbiterLead)) u_held_requests (
    .clk_i, .rst_i, .now_i,
    .room_o(held_room), .push_i(held_due && consumer == ToArbiter && held_room), .data_i(tx_request_t'(released_frame)),
    .hold_i(1'b0), .due_o(due[4]), .data_o(held_request), .pop_i(pop[4]),
    .activity_o(source_activities[4])
  );

  raw_sender u_raw (
    .clk_i, .rst_i, .now_i, .room_o(raw_room), .push_i(raw_push),
    .start_i(raw.start), .gap_i(raw.gap), .repeats_i(raw.repeats), .address_i(raw_address), .length_i(raw.length),
    .due_o(due[5]), .tx_request_o(raw_request), .pop_i(pop[5]), .activity_o(source_activities[5])
  );

  forward_intake u_intake (
    .clk_i, .rst_i, .now_i, .sweep_i(sweep_q), .mac_i(settings.mac), .intake_i(intake),
    .parsed_valid_i(parsed_valid), .parsed_data_i(parsed_data), .parsed_last_i(parsed_last),
    .wanted_i(parsed.record.forwarded && enable_i), .accepts_o(intake_accepts),
    .ruled_valid_i(ruled_valid), .ruled_i(ruled), .descriptor_o(descriptor),
    .replay_valid_i(held_due && consumer == ToIntake), .replay_i(descriptor_t'(released_frame)),
    .room_i(forward_room_i), .valid_o(forward_valid), .forward_word_o, .lost_o(lost_frames[1]), .activity_o(intake_activity)
  );

  assign forward_valid_o = forward_valid && !intake.hairpin;

  forward_queue u_queue (
    .clk_i, .rst_i, .now_i, .queue_i(queue_settings), .paused_priorities_i(paused_priorities),
    .valid_i(intake.hairpin ? forward_valid : forward_valid_i), .forward_word_i(intake.hairpin ? forward_word_o : forward_word_i), .congested_o,
    .due_o(due[6]), .tx_request_o(forwarded_request), .pop_i(pop[6]),
    .word_valid_o(queued_valid), .word_o(queued_word), .word_taken_i(queued_taken),
    .marked_o(queue_marked), .dropped_o(queue_dropped), .lost_o(lost_frames[2]),
    .activity_o(source_activities[6])
  );

  read_server u_reads (
    .clk_i, .rst_i, .now_i, .paused_priorities_i(paused_priorities),
    .valid_i(read_job_valid && enable_i), .read_job_i(read_job), .lost_o(lost_reflexes[3]),
    .due_o(due[7]), .tx_request_o(read_response), .pop_i(pop[7]), .activity_o(source_activities[7])
  );

  train_scheduler u_trains (
    .clk_i, .rst_i, .now_i, .odd_i, .sweep_i(sweep_q), .paused_i(paused),
    .window_delay_i(settings.window_delay), .rewind_delay_i(settings.rewind_delay), .go_back_0_i(settings.go_back_0),
    .start_valid_i(train_valid), .start_i(train_command_t'(word)), .start_pace_i(pace), .start_taken_o(train_taken),
    .change_room_o(change_room), .change_push_i(change_push), .change_i(change.change),
    .feedback_valid_i(feedback_valid && enable_i), .feedback_i(feedback), .lost_o(lost_reflexes[4]),
    .due_o(due[8]), .tx_request_o(train_request), .pop_i(pop[8]), .activity_o(source_activities[8])
  );

  // ------------------------------------------------ sending

  tx_request_t request;
  record_t sent;
  delay_t lateness;
  logic request_room, request_valid, sent_valid;

  tx_arbiter u_arbiter (
    .clk_i, .rst_i, .due_i(due), .pop_o(pop),
    .pause_i(pause_request), .ack_i(answers[0]), .nak_i(answers[1]), .cnp_i(answers[2]), .held_i(held_request),
    .raw_i(raw_request), .forwarded_i(forwarded_request), .read_response_i(read_response), .train_i(train_request),
    .room_i(request_room && enable_i), .valid_o(request_valid), .tx_request_o(request)
  );

  tx_path u_tx (
    .clk_i, .rst_i, .now_i, .mac_i(settings.mac), .cnp_class_i(settings.cnp_class),
    .connect_i(connect_taken && connect.reception.open), .connection_i(connect.connection), .route_i(connect.route),
    .no_rules_i(no_rules), .rule_write_i(rule_write && !rule.received), .rule_index_i(rule.index),
    .rule_i(rule.rule), .follow_up_i(rule.follow_up),
    .store_write_i(store_write), .store_address_i(store_address), .store_word_i(word),
    .released_o(raw_word_freed),
    .queued_valid_i(queued_valid), .queued_i(queued_word), .queued_taken_o(queued_taken),
    .room_o(request_room), .valid_i(request_valid), .tx_request_i(request), .held_valid_o(held_valid[0]), .held_o(held[0]),
    .mac_valid_o(tx_valid_o), .mac_beat_o(tx_beat_o), .mac_ready_i(tx_ready_i),
    .record_valid_o(sent_valid), .record_o(sent), .lateness_o(lateness), .activity_o(tx_activity)
  );

  // ------------------------------------------------ records and statistics

  logic [1:0] lost_records;

  recorder u_recorder (
    .clk_i, .rst_i, .keep_whole_frames_i(settings.keep_whole_frames),
    .sent_filter_i(settings.sent_filter), .received_filter_i(settings.received_filter),
    .sent_valid_i(sent_valid), .sent_i(sent),
    .parsed_valid_i(parsed_valid), .parsed_data_i(parsed_data), .parsed_last_i(parsed_last),
    .parsed_packet_i(parsed.record.packet), .parsed_giant_i(parsed.giant),
    .room_o(record_room), .bytes_lost_o(bytes_lost), .kept_words_o(kept_words),
    .received_valid_i(received_valid), .received_i(received),
    .room_i(record_room_i), .valid_o(record_valid_o), .word_o(record_o), .lost_o(lost_records), .busy_o(busy[2])
  );

  statistics u_statistics (
    .clk_i, .rst_i, .sweep_i(sweep_q),
    .sent_valid_i(sent_valid), .sent_i(sent), .lateness_i(lateness), .received_valid_i(received_valid), .received_i(received),
    .queue_marked_i(queue_marked), .queue_dropped_i(queue_dropped), .lost_frame_i(lost_frames != '0),
    .lost_reflex_i(lost_reflexes != '0), .lost_records_i(lost_records),
    .query_valid_i, .query_i, .query_taken_o, .reply_o, .busy_o(busy[3])
  );

  always_comb begin
    activity_o = busy_if(IdleSkipping && out_of_reset_q &&
        (busy != '0 || request_valid || !ready_o || tx_activity.busy));
    if (IdleSkipping && out_of_reset_q && !activity_o.busy) begin
      activity_o = merge_activity(merge_activity(pause_activity, held_activity), merge_activity(intake_activity, tx_activity));
      for (int source = 0; source < 9; source++) begin
        if (enable_i) activity_o = merge_activity(activity_o, source_activities[source]);
      end
    end
  end
endmodule
