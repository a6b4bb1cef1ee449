// Whatever the writer and the reader do within the contract, the FIFO gives back exactly the committed
// items, in order, within two cycles; and never says that it has room when it is full.
module fifo_proof (
  input logic       clk_i,
  input logic       offers_i,
  input logic [1:0] item_i,
  input logic       commit_i,
  input logic       cancel_i,
  input logic       takes_i
);
  logic started_q, room, valid, push, pop;
  logic [1:0] head;
  // The model: every item not yet popped, the oldest lowest.
  logic [7:0][1:0] items_q;
  logic [2:0] held_q, committed_q;
  logic starved_q;

  assign push = started_q && offers_i && room;
  assign pop = started_q && takes_i && valid;

  frame_fifo #(.T(logic [1:0]), .Depth(4)) u_fifo (
    .clk_i, .rst_i(!started_q), .room_o(room), .push_i(push), .data_i(item_i), .commit_i, .cancel_i(cancel_i && !commit_i),
    .valid_o(valid), .data_o(head), .pop_i(pop), .busy_o()
  );

  always_ff @(posedge clk_i) begin
    automatic logic [7:0][1:0] items = items_q;
    automatic logic [2:0] held = held_q + 3'(push);
    automatic logic [2:0] committed = commit_i ? held : committed_q;
    if (push) items[held_q] = item_i;
    items_q <= pop ? items >> 2 : items;
    {held_q, committed_q} <= {(cancel_i ? committed : held) - 3'(pop), committed - 3'(pop)};
    starved_q <= committed_q != 0 && !valid;
    started_q <= 1'b1;
    if (started_q) begin
      assert (!valid || (committed_q != 0 && head == items_q[0]));
      assert (valid || !starved_q);
    end
  end
endmodule
