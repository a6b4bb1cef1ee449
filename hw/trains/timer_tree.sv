// Knows which of many slots is due first: a tournament with one pipeline stage for each round.
// Any slot may be set or cleared, once in two cycles; the winner shows it log2(Slots) + 1 cycles
// later. Equal times go to the lower slot.
module timer_tree import layout_pkg::*, engine_pkg::*; #(
  parameter int unsigned Slots = Trains,
  localparam int unsigned Rounds = $clog2(Slots)
) (
  input  logic              clk_i,
  input  logic              rst_i,

  input  logic              update_i,
  input  logic [Rounds-1:0] slot_i,
  input  logic              set_i,
  input  stamp_t            at_i,

  output logic              winner_valid_o,
  output logic [Rounds-1:0] winner_slot_o,
  output stamp_t            winner_at_o,
  output logic              busy_o,

  // Clears the tree, and must visit every slot.
  input  logic              sweep_i,
  input  logic [Rounds-1:0] sweep_slot_i
);
  typedef struct packed {
    logic              empty;
    stamp_t            at;
    logic [Rounds-1:0] slot;
  } entry_t;

  logic [Rounds:0] moving_q;

  always_ff @(posedge clk_i) begin
    moving_q <= rst_i ? '0 : {moving_q[Rounds-1:0], update_i};
    if (!rst_i) assert (!(update_i && moving_q[0])) else $error("updates in consecutive cycles");
  end

  // Each round stores its players, and has fetched the opponent by the time that an update arrives.
  for (genvar round = 0; round < Rounds; round++) begin : gen_round
    localparam int unsigned Bits = Rounds - round;
    logic arriving;
    logic [Bits-1:0] arriving_seat, seat_q;
    entry_t player_q, opponent, stored;

    if (round == 0) begin : gen_leaves
      assign arriving = update_i;
      assign arriving_seat = slot_i;
      always_ff @(posedge clk_i) if (arriving) player_q <= '{empty: !set_i, at: at_i, slot: slot_i};
    end else begin : gen_winners
      assign arriving = moving_q[round-1];
      assign arriving_seat = gen_round[round-1].seat_q[Bits:1];
      always_ff @(posedge clk_i) begin
        if (arriving) begin
          player_q <= better(gen_round[round-1].player_q, gen_round[round-1].opponent);
        end
      end
    end

    always_ff @(posedge clk_i) if (arriving) seat_q <= arriving_seat;

    assign stored = '{empty: player_q.empty || sweep_i, at: player_q.at, slot: player_q.slot};

    table_ram #(.T(entry_t), .Depth(1 << Bits)) u_players (
      .clk_i,
      .write_i      (moving_q[round] || sweep_i),
      .write_index_i(sweep_i ? sweep_slot_i[Bits-1:0] : seat_q),
      .data_i       (stored),
      .read_i       (arriving),
      .read_index_i (arriving_seat ^ Bits'(1)),
      .data_o       (opponent)
    );
  end

  function automatic entry_t better(entry_t first, entry_t second);
    return first < second ? first : second;
  endfunction

  entry_t winner_q;

  always_ff @(posedge clk_i) begin
    if (moving_q[Rounds-1]) winner_q <= better(gen_round[Rounds-1].player_q, gen_round[Rounds-1].opponent);
    if (rst_i) winner_q.empty <= 1'b1;
  end

  assign winner_valid_o = !winner_q.empty;
  assign winner_slot_o = winner_q.slot;
  assign winner_at_o = winner_q.at;
  assign busy_o = moving_q != '0;
endmodule
