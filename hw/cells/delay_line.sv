// Delays a valid flag and its data by a fixed number of cycles. Data moves only when it is valid.
module delay_line #(
  parameter type T = logic [7:0],
  parameter int unsigned Cycles = 1
) (
  input  logic clk_i,
  input  logic rst_i,

  input  logic valid_i,
  input  T     data_i,
  output logic valid_o,
  output T     data_o,

  output logic busy_o
);
  logic [Cycles-1:0] valid_q;

  for (genvar stage = 0; stage < Cycles; stage++) begin : gen_stage
    T data_q;
    if (stage == 0) begin : gen_first
      always_ff @(posedge clk_i) if (valid_i) data_q <= data_i;
    end else begin : gen_later
      always_ff @(posedge clk_i) if (valid_q[stage-1]) data_q <= gen_stage[stage-1].data_q;
    end
  end

  always_ff @(posedge clk_i) valid_q <= rst_i ? '0 : Cycles'({valid_q, valid_i});

  assign valid_o = valid_q[Cycles-1];
  assign data_o = gen_stage[Cycles-1].data_q;
  assign busy_o = valid_q != '0;
endmodule
