// Finds the earliest of many timers, with a tournament tree that has one pipeline stage for each round.
//
// Each timer has a slot, whose low bits select its bank. Each bank is a separate tournament, and
// its winner is its earliest timer. One slot may be set or cleared in each cycle. Its bank's
// winner comes out log2(Slots / Banks) + 1 cycles later, whether or not it has changed.
// Ties go to the lower slot.
module timer_tree import layout_pkg::*, engine_pkg::*; #(
  parameter int unsigned Slots = Trains,
  parameter int unsigned Banks = 1,
  localparam int unsigned BankBits = $clog2(Banks),
  localparam int unsigned Rounds = $clog2(Slots) - BankBits
) (
  input  logic   clk_i,
  input  logic   rst_i,
  input  sweep_t sweep_i,  // empties every slot after reset

  input  logic   update_i,
  input  logic   set_i,  // with update_i: 1 sets the timer, and 0 clears its slot
  input  timer_t timer_i,

  output logic   valid_o,
  output logic   was_set_o,  // the update's set_i
  output logic   empty_o,
  output timer_t winner_o,  // if the bank is empty, only the slot's low bits are valid
  output logic   busy_o
);
  typedef struct packed {
    logic   empty;
    timer_t timer;
  } node_t;

  logic [Rounds:0] stage_valid_q, was_set_q;

  always_ff @(posedge clk_i) begin
    stage_valid_q <= rst_i ? '0 : {stage_valid_q[Rounds-1:0], update_i};
    was_set_q <= {was_set_q[Rounds-1:0], set_i};
  end

  function automatic node_t earlier_of(node_t own, node_t sibling, logic sibling_is_lower);
    // The extra low bit breaks a tie in favour of the lower slot.
    logic sibling_wins = {sibling.timer.at, !sibling_is_lower} <= {own.timer.at, 1'b0};
    return !sibling.empty && (own.empty || sibling_wins) ? sibling : own;
  endfunction

  // Each round stores its nodes in a RAM, and reads an update's sibling node as the update arrives.
  for (genvar round = 0; round < Rounds; round++) begin : gen_round
    localparam int unsigned Bits = $clog2(Slots) - round;
    typedef logic [Bits-1:0] node_index_t;

    logic arriving, bypass_q;
    // A node's index has its bank in the low bits. The next bit tells it from its sibling, so the
    // sibling is at index ^ Banks, and the parent's index drops that bit.
    node_index_t arriving_index, index_q;
    node_t node_q, previous_q, stored_sibling;

    // The earlier of this round's updated node and its sibling. If the previous update was to the
    // sibling, the RAM was read too soon to show it, so previous_q is used instead.
    function automatic node_t winner();
      return earlier_of(node_q, bypass_q ? previous_q : stored_sibling, index_q[BankBits]);
    endfunction

    if (round == 0) begin : gen_leaves
      assign arriving = update_i;
      assign arriving_index = node_index_t'(timer_i.slot);
      always_ff @(posedge clk_i) if (arriving) node_q <= '{empty: !set_i, timer: timer_i};
    end else begin : gen_winners
      assign arriving = stage_valid_q[round-1];
      // The parent's index: the child's, with the bit above the bank bits removed.
      assign arriving_index = (gen_round[round-1].index_q[Bits:1] & ~node_index_t'(Banks - 1)) |
                             (gen_round[round-1].index_q[Bits-1:0] & node_index_t'(Banks - 1));
      always_ff @(posedge clk_i) if (arriving) node_q <= gen_round[round-1].winner();
    end

    always_ff @(posedge clk_i) begin
      if (arriving) begin
        bypass_q <= stage_valid_q[round] && index_q == (arriving_index ^ node_index_t'(Banks));
        previous_q <= node_q;
        index_q <= arriving_index;
      end
    end

    table_ram #(.T(node_t), .Depth(1 << Bits)) u_nodes (
      .clk_i,
      .write_i      (stage_valid_q[round] || sweep_i.active),
      .write_index_i(sweep_i.active ? node_index_t'(sweep_i.index) : index_q),
      .data_i       ({node_q.empty || sweep_i.active, node_q.timer}),
      .read_i       (arriving),
      .read_index_i (arriving_index ^ node_index_t'(Banks)),
      .data_o       (stored_sibling)
    );
  end

  always_ff @(posedge clk_i)
    if (stage_valid_q[Rounds-1]) {empty_o, winner_o} <= gen_round[Rounds-1].winner();

  assign valid_o = stage_valid_q[Rounds];
  assign was_set_o = was_set_q[Rounds];
  assign busy_o = stage_valid_q != '0;
endmodule
