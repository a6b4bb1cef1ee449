// Carries out the host's commands in order. One that finds its queue full holds up the rest.
// One word in two cycles. A word of no known kind is skipped.
module command_decoder import layout_pkg::*, wire_pkg::*; (
  input  logic         clk_i,
  input  logic         rst_i,
  input  stamp_t       now_i,

  input  logic         valid_i,
  input  word_t        word_i,
  output logic         taken_o,

  // The command that the strobes below refer to, and what earlier ones have set.
  output word_t        word_o,
  output settings_t    settings_o,
  output intake_t      intake_o,
  output queue_t       queue_o,
  output pace_t        pace_o,

  output logic         connect_valid_o,
  input  logic         connect_taken_i,
  output logic         train_valid_o,
  input  logic         train_taken_i,
  output logic         change_push_o,
  input  logic         change_room_i,
  output logic         rule_write_o,
  output logic         no_rules_o,

  output logic         store_write_o,
  output address_t     store_address_o,
  input  logic         released_i,

  // A raw frame is queued once its words are in the store.
  output logic         raw_push_o,
  output raw_command_t raw_o,
  output address_t     raw_address_o,
  input  logic         raw_room_i,

  output logic         busy_o
);
  typedef logic [$clog2(Waiting)-1:0] ring_index_t;

  logic held_q, in_raw_q, in_store_q, raw_last_q, ring_room_q, waited_q, command, raw_word, waits, done;
  logic [7:0] raw_left_q;
  ring_index_t ring_next_q;
  logic [$bits(ring_index_t):0] ring_used_q;
  address_t address_q;
  command_e kind;
  wait_command_t as_wait;

  assign command = held_q && !in_raw_q && !in_store_q;
  assign taken_o = valid_i && !held_q;
  assign connect_valid_o = command && kind == CommandConnect;
  assign train_valid_o = command && kind == CommandTrain;
  assign change_push_o = command && kind == CommandChange && change_room_i;
  assign rule_write_o = command && kind == CommandRule;
  assign no_rules_o = command && kind == CommandNoRules;
  assign raw_word = held_q && in_raw_q && ring_room_q && raw_room_i;
  assign raw_push_o = raw_word && raw_last_q;
  assign store_write_o = raw_word || (held_q && in_store_q);
  assign store_address_o = in_store_q ? address_q : address_t'(ring_next_q);
  assign waits = command && kind == CommandWait;
  assign as_wait = wait_command_t'(word_o);
  assign done = connect_taken_i || train_taken_i || change_push_o || store_write_o || waited_q ||
                (command && !(kind inside {CommandConnect, CommandTrain, CommandChange, CommandWait}));
  assign kind = command_e'(word_o[$bits(command_e)-1:0]);

  task automatic take_command();
    settings_command_t as_settings = settings_command_t'(word_o);
    forwarding_command_t as_forwarding = forwarding_command_t'(word_o);
    pace_command_t as_pace = pace_command_t'(word_o);
    store_command_t as_store = store_command_t'(word_o);
    raw_command_t as_raw = raw_command_t'(word_o);
    case (kind)
      CommandSettings: settings_o <= as_settings.settings;
      CommandForwarding: {intake_o, queue_o} <= {as_forwarding.intake, as_forwarding.outlet};
      CommandPace: pace_o <= as_pace.pace;
      CommandStore: {in_store_q, address_q} <= {1'b1, as_store.address};
      CommandRaw: {in_raw_q, raw_o, raw_address_o, raw_left_q} <= {1'b1, as_raw, address_t'(ring_next_q), later_beats(as_raw.length)};
      default: ;
    endcase
  endtask

  always_ff @(posedge clk_i) begin
    waited_q <= !rst_i && waits && !waited_q && now_i >= as_wait.ends;
    raw_last_q <= raw_left_q == 0;
    ring_room_q <= ring_used_q != $bits(ring_used_q)'(Waiting);
    ring_used_q <= ring_used_q + $bits(ring_used_q)'(raw_word) - $bits(ring_used_q)'(released_i);
    if (raw_word) {in_raw_q, raw_left_q, ring_next_q} <= {!raw_last_q, raw_left_q - 1'b1, ring_next_q + 1'b1};
    if (held_q) in_store_q <= 1'b0;
    if (command) take_command();
    if (taken_o) word_o <= word_i;
    held_q <= taken_o || (held_q && !done);
    if (rst_i) begin
      {held_q, in_raw_q, in_store_q, ring_next_q, ring_used_q, intake_o.enabled, intake_o.hairpin} <= '0;
      queue_o.xoff <= '1;
    end
  end

  // A command that waits for room has nothing to do until a timed queue moves.
  assign busy_o = taken_o || done || connect_valid_o || train_valid_o || waits;
endmodule
