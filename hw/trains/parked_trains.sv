// Keeps a FIFO for each priority of the trains that a PFC pause has stopped (parked), and releases
// them in order as the pause ends. It accepts one train a cycle, and releases at most one every
// four cycles. A train must not be in the same FIFO twice.
module parked_trains import layout_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,

  input  logic       park_i,
  input  slot_t      slot_i,
  input  priority_t  priority_i,

  input  logic [7:0] paused_i,  // a bit for each priority
  // The train that is being released.
  output logic       valid_o,
  output slot_t      slot_o,
  output priority_t  priority_o,
  input  logic       taken_i,
  output logic       busy_o
);
  typedef logic [$bits(slot_t):0] pointer_t;

  pointer_t [7:0] written_q, read_q;  // each FIFO's write and read pointers
  logic [7:0] nonempty_q, releasable;
  logic any_releasable, just_parked_q;
  logic chooses, chosen_q;  // a FIFO is chosen, and in the next cycle its head is read
  priority_t choice;

  assign releasable = nonempty_q & ~paused_i;
  assign chooses = any_releasable && !chosen_q && !valid_o;

  arbiter #(.Requests(8)) u_turns (
    .clk_i, .rst_i, .request_i(releasable), .valid_o(any_releasable),
    .choice_o(choice), .take_i(chooses)
  );

  table_ram #(.T(slot_t), .Depth(8 * Trains)) u_lists (
    .clk_i,
    .write_i(park_i), .write_index_i({priority_i, slot_t'(written_q[priority_i])}), .data_i(slot_i),
    .read_i(chosen_q), .read_index_i({priority_o, slot_t'(read_q[priority_o])}), .data_o(slot_o)
  );

  always_ff @(posedge clk_i) begin
    if (park_i || just_parked_q || chosen_q || valid_o) begin
      for (int i = 0; i < 8; i++) begin
        nonempty_q[i] <= written_q[i] != read_q[i];
        if (park_i && priority_i == priority_t'(i)) written_q[i] <= written_q[i] + 1'b1;
        if (chosen_q && priority_o == priority_t'(i)) read_q[i] <= read_q[i] + 1'b1;
      end
    end
    if (chooses) priority_o <= choice;
    valid_o <= chosen_q || (valid_o && !taken_i);
    {chosen_q, just_parked_q} <= {chooses, park_i};
    if (rst_i) {written_q, read_q, nonempty_q, chosen_q, valid_o} <= '0;
  end

  assign busy_o = any_releasable || chosen_q || just_parked_q;
endmodule
