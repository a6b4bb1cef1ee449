// Lists the trains that a pause has stopped, by priority, and gives them back in order as it ends.
// One comes in a cycle, and one goes in four. A train must not be in one list twice.
module parked_trains import layout_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,

  input  logic       park_i,
  input  slot_t      slot_i,
  input  priority_t  priority_i,

  input  logic [7:0] paused_i,
  output logic       valid_o,
  output slot_t      slot_o,
  output priority_t  priority_o,
  input  logic       taken_i,
  output logic       busy_o
);
  typedef logic [$bits(slot_t):0] pointer_t;

  pointer_t [7:0] written_q, read_q;
  logic [7:0] filled_q, wanting;
  logic any, chosen_q, chooses, parked_q;
  priority_t choice;

  assign wanting = filled_q & ~paused_i;
  assign chooses = any && !chosen_q && !valid_o;

  arbiter #(.Requests(8)) u_turns (.clk_i, .rst_i, .request_i(wanting), .valid_o(any), .choice_o(choice), .take_i(chooses));

  table_ram #(.T(slot_t), .Depth(8 * Trains)) u_lists (
    .clk_i,
    .write_i(park_i), .write_index_i({priority_i, slot_t'(written_q[priority_i])}), .data_i(slot_i),
    .read_i(chosen_q), .read_index_i({priority_o, slot_t'(read_q[priority_o])}), .data_o(slot_o)
  );

  always_ff @(posedge clk_i) begin
    if (park_i || parked_q || chosen_q || valid_o) begin
      for (int i = 0; i < 8; i++) begin
        filled_q[i] <= written_q[i] != read_q[i];
        if (park_i && priority_i == priority_t'(i)) written_q[i] <= written_q[i] + 1'b1;
        if (chosen_q && priority_o == priority_t'(i)) read_q[i] <= read_q[i] + 1'b1;
      end
    end
    if (chooses) priority_o <= choice;
    valid_o <= chosen_q || (valid_o && !taken_i);
    {chosen_q, parked_q} <= {chooses, park_i};
    if (rst_i) {written_q, read_q, filled_q, chosen_q, valid_o} <= '0;
  end

  assign busy_o = any || chosen_q || parked_q;
endmodule
