// The CRC that is simulated, beside the one that is synthesised.
module crc_pair (
  input  logic         clk_i,
  input  logic         valid_i,
  input  logic         first_i,
  input  logic [511:0] data_i,
  output logic [31:0]  tables_o,
  output logic [31:0]  trees_o
);
  beat_crc #(.Tables(1'b1)) u_tables (.crc_o(tables_o), .*);
  beat_crc #(.Tables(1'b0)) u_trees (.crc_o(trees_o), .*);
endmodule
