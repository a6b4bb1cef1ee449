// Counts values in log-linear buckets, as layout_pkg describes them.
// One value a cycle. A question is taken in a cycle that has none, and answered two cycles later.
module histogram import layout_pkg::*, engine_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  sweep_t     sweep_i,

  input  logic       valid_i,
  input  delay_t     value_i,

  input  logic       asks_i,
  input  logic [8:0] bucket_i,
  output logic       taken_o,
  output logic       answers_o,
  output count_t     count_o,
  output logic       busy_o
);
  typedef logic [8:0] bucket_t;

  // Registers are numbered by their stage.
  logic valid1_q, valid2_q, adds3_q, asks3_q, writes4_q, follows3_q, follows4_q;
  delay_t value1_q;
  logic [4:0] shift1_q;
  bucket_t bucket, bucket2_q, bucket3_q, bucket4_q;
  count_t stored3, before_q;

  assign taken_o = asks_i && !valid2_q;
  assign bucket = valid2_q ? bucket2_q : bucket_i;

  table_ram #(.T(count_t), .Depth(1 << $bits(bucket_t))) u_counts (
    .clk_i,
    .write_i(writes4_q || sweep_i.active), .write_index_i(sweep_i.active ? bucket_t'(sweep_i.index) : bucket4_q),
    .data_i(count_o), .read_i(valid2_q || asks_i), .read_index_i(bucket), .data_o(stored3)
  );

  // How far a value's top bit lies above those that choose among a doubling's buckets.
  function automatic logic [4:0] shift_of(delay_t value);
    logic [4:0] shift = '0;
    for (int place = BucketBits + 1; place < 32; place++) begin
      shift |= value >> place == 1 ? 5'(place - BucketBits) : '0;
    end
    return shift;
  endfunction

  always_ff @(posedge clk_i) begin
    if (adds3_q || asks3_q || valid2_q || asks_i) begin
      // The table lacks the two counts just before this one.
      if (adds3_q || asks3_q) count_o <= (follows3_q ? count_o : follows4_q ? before_q : stored3) + count_t'(adds3_q);
      before_q <= count_o;
      {follows3_q, follows4_q} <= {adds3_q && bucket3_q == bucket, writes4_q && bucket4_q == bucket};
      {bucket4_q, bucket3_q} <= {bucket3_q, bucket};
    end
    if (valid1_q) bucket2_q <= {shift1_q, 4'd0} + bucket_t'(5'(value1_q >> shift1_q));
    if (valid_i) {value1_q, shift1_q} <= {value_i, value_i >> (BucketBits + 1) == 0 ? 5'd0 : shift_of(value_i)};
    {writes4_q, adds3_q, valid2_q, valid1_q} <= {adds3_q, valid2_q, valid1_q, valid_i};
    {answers_o, asks3_q} <= {asks3_q, taken_o};
    if (rst_i) {writes4_q, adds3_q, valid2_q, valid1_q, answers_o, asks3_q, count_o} <= '0;
  end

  assign busy_o = valid1_q || valid2_q || adds3_q || asks3_q;
endmodule
