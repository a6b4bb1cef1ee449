// A round-robin arbiter. The choice is combinational, and the priority rotates when it is taken.
module arbiter #(
  parameter int unsigned Requests = 2,
  localparam int unsigned Bits = Requests > 1 ? $clog2(Requests) : 1
) (
  input  logic                clk_i,
  input  logic                rst_i,

  input  logic [Requests-1:0] request_i,
  output logic                valid_o,
  output logic [Bits-1:0]     choice_o,
  input  logic                take_i
);
  logic [Bits-1:0] last_choice_q;

  assign valid_o = request_i != '0;

  always_comb begin
    choice_o = '0;
    // Choose the lowest request above the last choice, or else the lowest of all.
    for (int i = Requests - 1; i >= 0; i--) if (request_i[i]) choice_o = Bits'(i);
    for (int i = Requests - 1; i > 0; i--)
      if (request_i[i] && Bits'(i) > last_choice_q) choice_o = Bits'(i);
  end

  always_ff @(posedge clk_i) begin
    if (take_i) last_choice_q <= choice_o;
    if (rst_i) begin
      last_choice_q <= '0;
    end else begin
      assert (!take_i || request_i[choice_o]) else $error("taken without a request");
    end
  end
endmodule
