// A table with one write port and one read port, in block RAM or in UltraRAM.
// A read takes one cycle and holds its result. It does not see a write in the same cycle.
module table_ram #(
  parameter type T = logic [7:0],
  parameter int unsigned Depth = 8,
  parameter bit Ultra = 1'b0
) (
  input  logic                     clk_i,

  input  logic                     write_i,
  input  logic [$clog2(Depth)-1:0] write_index_i,
  input  T                         data_i,

  input  logic                     read_i,
  input  logic [$clog2(Depth)-1:0] read_index_i,
  output T                         data_o
);
  if (Ultra) begin : gen_ultra
    (* ram_style = "ultra" *) logic [$bits(T)-1:0] entries_q[Depth];

    always_ff @(posedge clk_i) begin
      if (read_i) data_o <= entries_q[read_index_i];
      if (write_i) entries_q[write_index_i] <= data_i;
    end
  end else begin : gen_block
    logic [$bits(T)-1:0] entries_q[Depth];

    always_ff @(posedge clk_i) begin
      if (read_i) data_o <= entries_q[read_index_i];
      if (write_i) entries_q[write_index_i] <= data_i;
    end
  end
endmodule
