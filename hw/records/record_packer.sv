// Numbers the records of one direction, and queues them as words. Two short records (with no tail or
// frame bytes) share a word, so a short record waits a few cycles for the next. A lost record still
// consumes a number. One record a cycle. The tail is the extended headers past their first 4 bytes.
module record_packer import layout_pkg::*, wire_pkg::*; #(
  // How many records may still come, from a cycle in which room_o is high.
  parameter int unsigned Slack = 1
) (
  input  logic    clk_i,
  input  logic    rst_i,

  output logic    room_o,
  input  logic    valid_i,
  input  logic    lost_i,  // with valid_i: there was no room for this record
  input  record_t record_i,

  output logic    valid_o,
  output word_t   word_o,
  input  logic    pop_i,
  output logic    busy_o
);
  localparam int unsigned HalfWordBits = $bits(word_t) / 2;

  if ($bits(record_t) - $bits(tail_t) != HalfWordBits) begin : gen_bad_layout
    $error("a record without its tail must fill half a word");
  end

  logic [31:0] next_number_q;
  record_t pending_q;  // the latest record, which may yet share its word with the next
  word_t word_q;
  logic has_pending_q, pending_short_q, pushes_q, accepted, is_short, fifo_busy;
  logic [2:0] wait_left_q;  // cycles until pending_q is pushed alone

  assign accepted = valid_i && !lost_i;
  assign is_short = !record_i.has_tail && record_i.kept_words == 0;

  always_ff @(posedge clk_i) begin
    pushes_q <= 1'b0;
    if (accepted || has_pending_q) begin
      automatic logic pairs = accepted && has_pending_q && pending_short_q && is_short;
      automatic record_t record = record_i;
      {record.present, record.number} = {1'b1, next_number_q};
      if (has_pending_q && (accepted || wait_left_q == 0)) begin
        word_q <= pairs ? {record[HalfWordBits-1:0], pending_q[HalfWordBits-1:0]} :
            word_t'(pending_q);
        pushes_q <= 1'b1;
      end
      has_pending_q <= accepted ? !pairs : wait_left_q != 0;
      // A short record waits for a partner while this counts down from 7. A long one does not wait.
      wait_left_q <= !accepted ? wait_left_q - 1'b1 : is_short ? '1 : '0;
      if (accepted) {pending_q, pending_short_q} <= {record, is_short};
    end
    if (valid_i) next_number_q <= next_number_q + 1'b1;
    if (rst_i) {next_number_q, has_pending_q, pushes_q} <= '0;
  end

  // The extra slack covers the words that are still in this module's registers.
  fifo #(.T(word_t), .Depth(512), .Slack(Slack + 3)) u_words (
    .clk_i, .rst_i, .room_o, .push_i(pushes_q), .data_i(word_q), .valid_o, .data_o(word_o), .pop_i,
    .busy_o(fifo_busy)
  );

  assign busy_o = has_pending_q || pushes_q || fifo_busy;
endmodule
