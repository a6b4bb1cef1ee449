// Accumulates a CRC-32 over whole 512-bit beats, starting from zero. Each beat's own contribution is
// computed first, so the feedback loop holds only a 32-by-32 matrix product.
//
// One beat a cycle; two cycles of latency.
module beat_crc import crc_pkg::*; #(
  // Use lookup tables, which simulate faster, instead of XOR trees, which synthesise well.
  parameter bit Tables = TablesByDefault
) (
  input  logic         clk_i,

  input  logic         valid_i,
  input  logic         first_i,
  input  logic [511:0] data_i,
  output crc_t         crc_o
);
  logic valid_q, first_q;

  always_ff @(posedge clk_i) {valid_q, first_q} <= {valid_i, first_i};

  if (Tables) begin : gen_tables
    // Entry 256 * offset + value is the CRC of a beat that is zero except for that byte.
    crc_t entries[64*256];
    crc_t beat_term_q;  // the CRC of the latest beat alone

    initial begin
      // Fill from the last offset down. A byte one offset earlier is followed by 8 more zero bits.
      for (int entry = 64 * 256 - 1; entry >= 0; entry--) begin
        entries[entry] = after_zeros(entry >= 63 * 256 ? crc_t'(entry % 256) : entries[entry+256], 8);
      end
    end

    // The CRC of a beat that is zero except for one 32-bit lane.
    function automatic crc_t lane_crc(logic [3:0] lane, logic [31:0] bytes);
      return entries[{lane, 2'd0, bytes[7:0]}] ^ entries[{lane, 2'd1, bytes[15:8]}] ^
             entries[{lane, 2'd2, bytes[23:16]}] ^ entries[{lane, 2'd3, bytes[31:24]}];
    endfunction

    always_ff @(posedge clk_i) begin
      // Carrying the previous CRC over a beat equals XORing it into the beat's first four bytes.
      if (valid_q) crc_o <= beat_term_q ^ (first_q ? '0 : lane_crc(0, crc_o));
      if (valid_i) begin
        automatic crc_t sum = '0;
        for (int i = 0; i < 16; i++) sum ^= lane_crc(4'(i), data_i[32*i+:32]);
        beat_term_q <= sum;
      end
    end
  end else begin : gen_trees
    for (genvar result_bit = 0; result_bit < 32; result_bit++) begin : gen_bit
      // Each bit of the CRC is the parity of the beat's bits that Row selects. The previous CRC
      // counts as if XORed into the beat's first four bytes, so Row[31:0] selects its bits.
      localparam logic [511:0] Row = beat_row(result_bit);
      logic [3:0] quarter_parities_q;

      always_ff @(posedge clk_i) begin
        for (int i = 0; i < 4; i++)
            quarter_parities_q[i] <= ^(data_i[128*i+:128] & Row[128*i+:128]);
        if (valid_q) crc_o[result_bit] <= ^quarter_parities_q ^ (!first_q && ^(crc_o & Row[31:0]));
      end
    end
  end
endmodule
