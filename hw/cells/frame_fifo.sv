// A FIFO whose writer can cancel the items that it has not yet committed. One item a cycle; a committed
// item is at the head two cycles later. The storage is one RAM.
module frame_fifo #(
  parameter type T = logic [7:0],
  parameter int unsigned Depth = 8,
  // How many items may still be pushed, from a cycle in which room_o is high.
  parameter int unsigned Slack = 1,
  parameter bit Ultra = 1'b0  // store the items in UltraRAM
) (
  input  logic clk_i,
  input  logic rst_i,

  output logic room_o,
  input  logic push_i,
  input  T     data_i,
  // A commit or a cancel includes an item that is pushed in the same cycle.
  input  logic commit_i,
  input  logic cancel_i,

  output logic valid_o,
  output T     data_o,
  input  logic pop_i,

  // An item is on its way to the head.
  output logic busy_o
);
  localparam int unsigned Bits = $clog2(Depth);
  typedef logic [Bits:0] pointer_t;

  if (Depth != 1 << Bits || Slack == 0 || Slack >= Depth) begin : gen_bad_parameters
    $error("Depth must be a power of two, and Slack from 1 to Depth - 1");
  end

  pointer_t write_q, write_d, committed_q, read_q, used;
  logic has_committed, loads_head;

  assign write_d = write_q + pointer_t'(push_i);
  assign used = write_q - read_q;
  assign has_committed = read_q != committed_q;
  assign loads_head = has_committed && (!valid_o || pop_i);
  assign busy_o = has_committed && !valid_o;

  table_ram #(.T(T), .Depth(Depth), .Ultra(Ultra)) u_items (
    .clk_i,
    .write_i(push_i), .write_index_i(write_q[Bits-1:0]), .data_i,
    .read_i(loads_head), .read_index_i(read_q[Bits-1:0]), .data_o
  );

  always_ff @(posedge clk_i) begin
    write_q <= cancel_i ? committed_q : write_d;
    if (commit_i) committed_q <= write_d;
    if (loads_head) read_q <= read_q + 1'b1;
    valid_o <= loads_head || (valid_o && !pop_i);
    room_o <= used < pointer_t'(Depth - Slack);
    if (rst_i) begin
      {write_q, committed_q, read_q} <= '0;
      {valid_o, room_o} <= '0;
    end else begin
      assert (!(push_i && used == pointer_t'(Depth))) else $error("push to a full FIFO");
      assert (!(pop_i && !valid_o)) else $error("pop from an empty FIFO");
      assert (!(commit_i && cancel_i)) else $error("commit and cancel at once");
    end
  end
endmodule
