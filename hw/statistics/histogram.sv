// Counts values in log-linear buckets, as layout_pkg describes them. One value a cycle. A read of a
// bucket is taken in a cycle with no value to count, and answered two cycles later.
module histogram import layout_pkg::*, engine_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  sweep_t     sweep_i,  // zeroes the buckets after reset

  input  logic       valid_i,
  input  delay_t     value_i,

  input  logic       query_valid_i,
  input  logic [8:0] bucket_i,
  output logic       taken_o,  // the query is accepted
  output logic       count_valid_o,
  output count_t     count_o,
  output logic       busy_o
);
  typedef logic [8:0] bucket_t;

  // Registers are numbered by their stage.
  logic valid1_q, valid2_q, increments3_q, query3_q, writes4_q, bypass3_q, bypass4_q;
  delay_t value1_q;
  logic [4:0] shift1_q;
  bucket_t bucket, bucket2_q, bucket3_q, bucket4_q;
  count_t stored3, previous_count_q;

  assign taken_o = query_valid_i && !valid2_q;
  assign bucket = valid2_q ? bucket2_q : bucket_i;

  table_ram #(.T(count_t), .Depth(1 << $bits(bucket_t))) u_counts (
    .clk_i,
    .write_i(writes4_q || sweep_i.active), .write_index_i(sweep_i.active ? bucket_t'(sweep_i.index) : bucket4_q),
    .data_i(count_o), .read_i(valid2_q || query_valid_i), .read_index_i(bucket), .data_o(stored3)
  );

  // The value's exponent: how far to shift it right so that BucketBits + 1 bits remain.
  function automatic logic [4:0] shift_of(delay_t value);
    logic [4:0] shift = '0;
    for (int top_bit = BucketBits + 1; top_bit < 32; top_bit++) begin
      shift |= value >> top_bit == 1 ? 5'(top_bit - BucketBits) : '0;
    end
    return shift;
  endfunction

  always_ff @(posedge clk_i) begin
    if (increments3_q || query3_q || valid2_q || query_valid_i) begin
      // The RAM does not yet hold the previous two updates, so those are bypassed.
      if (increments3_q || query3_q) count_o <=
          (bypass3_q ? count_o : bypass4_q ? previous_count_q : stored3) + count_t'(increments3_q);
      previous_count_q <= count_o;
      {bypass3_q, bypass4_q} <=
          {increments3_q && bucket3_q == bucket, writes4_q && bucket4_q == bucket};
      {bucket4_q, bucket3_q} <= {bucket3_q, bucket};
    end
    // The bucket is 16 * shift + (value >> shift), where 16 is 1 << BucketBits. With a shift of
    // zero that is the value itself. Otherwise value >> shift is 16 to 31, so each shift has 16
    // buckets.
    if (valid1_q) bucket2_q <= {shift1_q, 4'd0} + bucket_t'(5'(value1_q >> shift1_q));
    if (valid_i) {value1_q, shift1_q} <= {value_i, value_i >> (BucketBits + 1) == 0 ? 5'd0 : shift_of(value_i)};
    {writes4_q, increments3_q, valid2_q, valid1_q} <= {increments3_q, valid2_q, valid1_q, valid_i};
    {count_valid_o, query3_q} <= {query3_q, taken_o};
    if (rst_i)
      {writes4_q, increments3_q, valid2_q, valid1_q, count_valid_o, query3_q, count_o} <= '0;
  end

  assign busy_o = valid1_q || valid2_q || increments3_q || query3_q;
endmodule
