// However the two clocks' edges interleave, items cross once and in order, and each pointer that
// crosses changes by one bit at a time. A step of the proof is a moment at which either clock may move.
module crossing_proof (
  input logic write_clk_i,
  input logic read_clk_i,
  input logic offers_i,
  input logic takes_i
);
  logic room, valid;
  logic [2:0] written_q, read_q, head;
  logic [2:0] write_gray_q, read_gray_q;

  // The proof starts from all zeros, which is the state after reset.
  crossing_fifo #(.T(logic [2:0]), .Depth(4)) u_fifo (
    .write_clk_i, .write_rst_i(1'b0), .room_o(room), .push_i(offers_i && room), .data_i(written_q),
    .read_clk_i, .read_rst_i(1'b0), .valid_o(valid), .data_o(head), .pop_i(takes_i && valid), .busy_o()
  );

  always_ff @(posedge write_clk_i) begin
    automatic logic [2:0] changed = write_gray_q ^ u_fifo.write_gray_q;
    {written_q, write_gray_q} <= {written_q + 3'(offers_i && room), u_fifo.write_gray_q};
    assert ((changed & (changed - 1'b1)) == '0);
  end

  always_ff @(posedge read_clk_i) begin
    automatic logic [2:0] changed = read_gray_q ^ u_fifo.read_gray_q;
    {read_q, read_gray_q} <= {read_q + 3'(takes_i && valid), u_fifo.read_gray_q};
    assert ((changed & (changed - 1'b1)) == '0);
    assert (!valid || (head == read_q && read_q != written_q));
  end
endmodule
