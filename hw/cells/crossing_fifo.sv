// A FIFO from one clock to another. The two resets must overlap for three cycles of each clock.
// One item a cycle; an item is at the head four cycles later. The storage is distributed RAM.
module crossing_fifo #(
  parameter type T = logic [7:0],
  parameter int unsigned Depth = 16,
  // How many items may still be pushed, from a cycle in which room_o is high.
  parameter int unsigned Slack = 1
) (
  input  logic write_clk_i,
  input  logic write_rst_i,
  output logic room_o,
  input  logic push_i,
  input  T     data_i,

  input  logic read_clk_i,
  input  logic read_rst_i,
  output logic valid_o,
  output T     data_o,
  input  logic pop_i,

  // An item or a pointer is on its way. It reads both clocks' state, and is for simulators only.
  output logic busy_o
);
  localparam int unsigned Bits = $clog2(Depth);
  typedef logic [Bits:0] pointer_t;

  if (Depth != 1 << Bits || Slack == 0 || Slack >= Depth) begin : gen_bad_parameters
    $error("Depth must be a power of two, and Slack from 1 to Depth - 1");
  end

  function automatic pointer_t gray_of(pointer_t count);
    return count ^ (count >> 1);
  endfunction

  function automatic pointer_t count_of(pointer_t gray);
    pointer_t count = gray;
    for (int shift = 1; shift <= Bits; shift *= 2) count ^= count >> shift;
    return count;
  endfunction

  (* ram_style = "distributed" *) logic [$bits(T)-1:0] items_q[Depth];
  // The pointers on the next line belong to the write clock, and those on the line after it to the
  // read clock. A `seen` pointer is the other side's, after synchronisation.
  pointer_t write_q, write_gray_q, read_gray_seen, read_seen_q;
  pointer_t read_q, read_gray_q, write_gray_seen;
  logic load;  // the oldest item moves from the RAM to data_o

  synchroniser #(.Bits(Bits + 1)) u_to_writer (.clk_i(write_clk_i), .async_i(read_gray_q), .level_o(read_gray_seen));
  synchroniser #(.Bits(Bits + 1)) u_to_reader (.clk_i(read_clk_i), .async_i(write_gray_q), .level_o(write_gray_seen));

  always_ff @(posedge write_clk_i) begin
    room_o <= pointer_t'(write_q - read_seen_q) < pointer_t'(Depth - Slack);
    if (push_i) begin
      if (!write_rst_i) assert (pointer_t'(write_q - read_seen_q) != pointer_t'(Depth)) else $error("push to a full FIFO");
      items_q[write_q[Bits-1:0]] <= data_i;
      write_gray_q <= gray_of(write_q + 1'b1);
      write_q <= write_q + 1'b1;
    end
    read_seen_q <= count_of(read_gray_seen);
    if (write_rst_i) {room_o, write_q, write_gray_q, read_seen_q} <= '0;
  end

  assign load = read_gray_q != write_gray_seen && (!valid_o || pop_i);

  always_ff @(posedge read_clk_i) begin
    if (!read_rst_i) assert (!(pop_i && !valid_o)) else $error("pop from an empty FIFO");
    if (load) begin
      data_o <= items_q[read_q[Bits-1:0]];
      read_gray_q <= gray_of(read_q + 1'b1);
      read_q <= read_q + 1'b1;
    end
    valid_o <= load || (valid_o && !pop_i);
    if (read_rst_i) {valid_o, read_q, read_gray_q} <= '0;
  end

  assign busy_o = write_gray_q != write_gray_seen || read_q != read_seen_q || (!valid_o && read_q != write_q);
endmodule
