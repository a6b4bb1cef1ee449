// Carries out the host's commands in order. One that finds its queue full holds up the rest.
// One word in two cycles. A word of no known kind is skipped.
module command_decoder import layout_pkg::*, engine_pkg::*; (
  input  logic      clk_i,
  input  logic      rst_i,

  input  logic      valid_i,
  input  word_t     word_i,
  output logic      taken_o,

  // The command that the strobes below refer to.
  output word_t     word_o,
  output settings_t settings_o,

  output logic      connect_valid_o,
  input  logic      connect_taken_i,
  output logic      train_valid_o,
  input  logic      train_taken_i,
  output logic      change_push_o,
  input  logic      change_room_i,
  output logic      rule_write_o,
  output logic      no_rules_o,

  // A raw frame's words come first, so that it can be sent without a hole once it is queued.
  output logic      raw_word_push_o,
  input  logic      raw_word_room_i,
  output logic      raw_push_o,
  output stamp_t    raw_at_o,
  output bytes_t    raw_length_o,
  input  logic      raw_room_i,

  output logic      busy_o
);
  logic held_q, in_raw_q, raw_last_q, command, done;
  bytes_t raw_left_q;
  command_e kind;
  settings_command_t settings_command;
  raw_command_t raw_command;

  assign settings_command = word_o[$bits(settings_command_t)-1:0];
  assign raw_command = word_o[$bits(raw_command_t)-1:0];
  assign kind = command_e'(word_o[$bits(command_e)-1:0]);
  assign command = held_q && !in_raw_q;

  assign taken_o = valid_i && !held_q;
  assign connect_valid_o = command && kind == CommandConnect;
  assign train_valid_o = command && kind == CommandTrain;
  assign change_push_o = command && kind == CommandChange && change_room_i;
  assign rule_write_o = command && kind == CommandRule;
  assign no_rules_o = command && kind == CommandNoRules;
  assign raw_word_push_o = held_q && in_raw_q && raw_word_room_i && raw_room_i;
  assign raw_push_o = raw_word_push_o && raw_last_q;
  assign done = connect_taken_i || train_taken_i || change_push_o || raw_word_push_o ||
                (command && !(kind inside {CommandConnect, CommandTrain, CommandChange}));
  assign busy_o = valid_i || held_q;

  always_ff @(posedge clk_i) begin
    raw_last_q <= raw_left_q <= 64;
    if (command && kind == CommandSettings) settings_o <= settings_command.settings;
    if (command && kind == CommandRaw) begin
      {raw_at_o, raw_length_o, raw_left_q} <= {raw_command.at, raw_command.length, raw_command.length};
      in_raw_q <= 1'b1;
    end
    if (raw_word_push_o) begin
      raw_left_q <= raw_left_q - 64;
      in_raw_q <= !raw_last_q;
    end
    if (taken_o) word_o <= word_i;
    held_q <= taken_o || (held_q && !done);
    if (rst_i) {held_q, in_raw_q} <= '0;
  end
endmodule
