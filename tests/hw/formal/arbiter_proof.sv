// The arbiter chooses only a request that is made, and one that stays waits for no more than one turn
// of each of the others.
module arbiter_proof (
  input logic       clk_i,
  input logic [7:0] request_i,
  input logic       takes_i,
  input logic [2:0] watched_i
);
  logic started_q, valid;
  logic [2:0] choice, watched_q;
  logic [3:0] passed_over_q;

  arbiter #(.Requests(8)) u_arbiter (
    .clk_i, .rst_i(!started_q), .request_i, .valid_o(valid), .choice_o(choice), .take_i(takes_i && valid)
  );

  always_ff @(posedge clk_i) begin
    started_q <= 1'b1;
    if (!started_q) watched_q <= watched_i;
    if (takes_i && valid) passed_over_q <= choice == watched_q ? '0 : passed_over_q + 1'b1;
    if (!started_q || !request_i[watched_q]) passed_over_q <= '0;
    assert (valid == (request_i != '0) && (!valid || request_i[choice]));
    assert (passed_over_q < 8);
  end
endmodule
