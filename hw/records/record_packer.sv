// Numbers the records of one direction, and queues them as words, two to a word where both are short.
// One record a cycle. A short one waits a few cycles for the next. A lost record takes its number.
module record_packer import layout_pkg::*, wire_pkg::*; #(
  // The records that may still come, from a cycle in which room_o is high.
  parameter int unsigned Slack = 1
) (
  input  logic    clk_i,
  input  logic    rst_i,

  output logic    room_o,
  input  logic    valid_i,
  input  logic    lost_i,
  input  record_t record_i,

  output logic    valid_o,
  output word_t   word_o,
  input  logic    pop_i,
  output logic    busy_o
);
  localparam int unsigned Half = $bits(word_t) / 2;

  if ($bits(record_t) - $bits(tail_t) != Half) begin : gen_bad_layout
    $error("a record without its tail must fill half a word");
  end

  logic [31:0] number_q;
  record_t waiting_q;
  word_t word_q;
  logic waits_q, short_q, pushes_q, comes, is_short, filling;
  logic [2:0] patience_q;

  assign comes = valid_i && !lost_i;
  assign is_short = !record_i.has_tail && record_i.kept_words == 0;

  always_ff @(posedge clk_i) begin
    pushes_q <= 1'b0;
    if (comes || waits_q) begin
      automatic logic pairs = comes && waits_q && short_q && is_short;
      automatic record_t record = record_i;
      {record.present, record.number} = {1'b1, number_q};
      if (waits_q && (comes || patience_q == 0)) begin
        word_q <= pairs ? {record[Half-1:0], waiting_q[Half-1:0]} : word_t'(waiting_q);
        pushes_q <= 1'b1;
      end
      waits_q <= comes ? !pairs : patience_q != 0;
      patience_q <= !comes ? patience_q - 1'b1 : is_short ? '1 : '0;
      if (comes) {waiting_q, short_q} <= {record, is_short};
    end
    if (valid_i) number_q <= number_q + 1'b1;
    if (rst_i) {number_q, waits_q, pushes_q} <= '0;
  end

  fifo #(.T(word_t), .Depth(512), .Slack(Slack + 3)) u_words (
    .clk_i, .rst_i, .room_o, .push_i(pushes_q), .data_i(word_q), .valid_o, .data_o(word_o), .pop_i, .busy_o(filling)
  );

  assign busy_o = waits_q || pushes_q || filling;
endmodule
