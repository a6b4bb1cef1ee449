// Ethernet's CRC-32 as linear algebra. The register is reflected, and bit 0 of a beat goes first.
package crc_pkg;

  typedef logic [31:0] crc_t;
  typedef crc_t [31:0] matrix_t;  // one row for each bit of the result

  localparam crc_t Polynomial = 32'hedb88320;
  // The CRC register has this value after a message and its own CRC.
  localparam crc_t Residue = 32'hdebb20e3;

  // The register after this many more zero bits, or before them if the count is negative.
  function automatic crc_t after_zeros(crc_t start, int bits);
    crc_t crc = start;
    for (int i = 0; i < bits; i++) crc = (crc >> 1) ^ (crc[0] ? Polynomial : '0);
    for (int i = 0; i > bits; i--) crc = crc[31] ? ((crc ^ Polynomial) << 1) | 32'd1 : crc << 1;
    return crc;
  endfunction

  // The matrix for which multiply(matrix, crc) equals after_zeros(crc, bits).
  function automatic matrix_t zeros_matrix(int bits);
    matrix_t matrix = '0;
    // Column j is the result for a register with only bit j set. One zero bit shifts the set bit
    // from j down to j - 1, so column j - 1 is column j after one more zero.
    crc_t column = after_zeros(32'h80000000, bits);
    for (int j = 31; j >= 0; j--) begin
      for (int i = 0; i < 32; i++) matrix[i][j] = column[i];
      column = after_zeros(column, 1);
    end
    return matrix;
  endfunction

  function automatic crc_t multiply(matrix_t matrix, crc_t crc);
    crc_t product;
    for (int i = 0; i < 32; i++) product[i] = ^(matrix[i] & crc);
    return product;
  endfunction

  // A mask of the beat's bits whose XOR gives bit `result_bit` of the beat's CRC.
  function automatic logic [511:0] beat_row(logic [4:0] result_bit);
    logic [511:0] row = '0;
    // `column` is the CRC of a beat with only bit j set. For the last bit that is the polynomial,
    // and each earlier bit is followed by one more zero.
    crc_t column = Polynomial;
    for (int j = 511; j >= 0; j--) begin
      row[j] = column[result_bit];
      column = after_zeros(column, 1);
    end
    return row;
  endfunction

  // Byte tables simulate several times as fast as XOR trees, but would synthesise as ROMs.
`ifdef SYNTHESIS
  localparam bit TablesByDefault = 1'b0;
`else
  localparam bit TablesByDefault = 1'b1;
`endif

endpackage
