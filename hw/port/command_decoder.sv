// Executes the host's commands in order. A command whose queue is full blocks the rest. It takes at
// most one 512-bit word every two cycles, and skips a word of unknown kind.
module command_decoder import layout_pkg::*, wire_pkg::*; (
  input  logic         clk_i,
  input  logic         rst_i,
  input  stamp_t       now_i,

  input  logic         valid_i,
  input  word_t        word_i,
  output logic         taken_o,

  // The command that the strobes below refer to, and the settings from earlier commands.
  output word_t        word_o,
  output settings_t    settings_o,
  output intake_t      intake_o,  // how received frames are forwarded
  output queue_t       queue_o,  // the thresholds and rate of the forwarding queue
  output pace_t        pace_o,

  output logic         connect_valid_o,
  input  logic         connect_taken_i,
  output logic         train_valid_o,
  input  logic         train_taken_i,
  output logic         change_push_o,
  input  logic         change_room_i,
  output logic         rule_write_o,
  output logic         no_rules_o,  // removes every rule

  // Writes word_o to the store, the RAM for the payloads and raw frames that the host supplies.
  // Its first TimedQueueDepth words are a ring of raw frames.
  output logic         store_write_o,
  output address_t     store_address_o,
  input  logic         released_i,  // one word of the raw ring has become free

  // A raw frame is queued once its words are in the store.
  output logic         raw_push_o,
  output raw_command_t raw_o,
  output address_t     raw_address_o,
  input  logic         raw_room_i,

  output logic         busy_o
);
  typedef logic [$clog2(TimedQueueDepth)-1:0] ring_index_t;

  logic word_valid_q;  // word_o has yet to be executed
  logic in_raw_q, in_store_q;  // word_o is the data of a raw or a store command
  logic raw_last_q, ring_room_q, wait_over_q, is_command, stores_raw_word, waits, done;
  logic [7:0] raw_words_left_q;  // after the one in word_o
  ring_index_t ring_next_q;
  logic [$bits(ring_index_t):0] ring_used_q;
  address_t store_address_q;
  command_e kind;
  wait_command_t as_wait;

  assign is_command = word_valid_q && !in_raw_q && !in_store_q;
  assign taken_o = valid_i && !word_valid_q;
  assign connect_valid_o = is_command && kind == CommandConnect;
  assign train_valid_o = is_command && kind == CommandTrain;
  assign change_push_o = is_command && kind == CommandChange && change_room_i;
  assign rule_write_o = is_command && kind == CommandRule;
  assign no_rules_o = is_command && kind == CommandNoRules;
  assign stores_raw_word = word_valid_q && in_raw_q && ring_room_q && raw_room_i;
  assign raw_push_o = stores_raw_word && raw_last_q;
  assign store_write_o = stores_raw_word || (word_valid_q && in_store_q);
  assign store_address_o = in_store_q ? store_address_q : address_t'(ring_next_q);
  assign waits = is_command && kind == CommandWait;
  assign as_wait = wait_command_t'(word_o);
  // word_o has been executed. Only the four kinds of command listed, and a raw frame's words, can
  // take more than one cycle.
  assign done = connect_taken_i || train_taken_i || change_push_o || store_write_o || wait_over_q ||
                (is_command &&
                    !(kind inside {CommandConnect, CommandTrain, CommandChange, CommandWait}));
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
      CommandStore: {in_store_q, store_address_q} <= {1'b1, as_store.address};
      CommandRaw: {in_raw_q, raw_o, raw_address_o, raw_words_left_q} <=
          {1'b1, as_raw, address_t'(ring_next_q), later_beats(as_raw.length)};
      default: ;
    endcase
  endtask

  always_ff @(posedge clk_i) begin
    wait_over_q <= !rst_i && waits && !wait_over_q && now_i >= as_wait.ends;
    raw_last_q <= raw_words_left_q == 0;
    ring_room_q <= ring_used_q != $bits(ring_used_q)'(TimedQueueDepth);
    ring_used_q <= ring_used_q + $bits(ring_used_q)'(stores_raw_word) -
        $bits(ring_used_q)'(released_i);
    if (stores_raw_word) {in_raw_q, raw_words_left_q, ring_next_q} <=
        {!raw_last_q, raw_words_left_q - 1'b1, ring_next_q + 1'b1};
    if (word_valid_q) in_store_q <= 1'b0;
    if (is_command) take_command();
    if (taken_o) word_o <= word_i;
    word_valid_q <= taken_o || (word_valid_q && !done);
    if (rst_i) begin
      {word_valid_q, in_raw_q, in_store_q, ring_next_q, ring_used_q, intake_o.enabled,
          intake_o.hairpin} <= '0;
      queue_o.xoff <= '1;
    end
  end

  // A command that waits for room does not count as busy. Room comes only when a timed queue pops,
  // and that queue reports its own activity.
  assign busy_o = taken_o || done || connect_valid_o || train_valid_o || waits;
endmodule
