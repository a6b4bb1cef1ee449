// Keeps a timer for each train, and offers the trains in the order in which they are due, one in
// every even cycle.
//
// A tournament tree finds the earliest of a thousand timers, but takes twelve cycles to find the
// next. So the timers are split among eight trees (banks). When a tree's earliest timer (its
// winner) is nearly due, it moves to a short list, which is ordered by comparing every pair of
// entries. Eight more entries in the list take the trains that are due again too soon to go through
// a tree.
//
// A train may have a stale timer as well as its real one. It is then offered early, which is
// harmless, because train_stepper checks the time itself.
module train_timers import layout_pkg::*, engine_pkg::*; (
  input  logic      clk_i,
  input  logic      rst_i,
  input  stamp_t    now_i,
  input  logic      odd_i,  // high in every other cycle
  input  sweep_t    sweep_i,  // clears the tables after reset

  // A timer may be set in odd cycles only. Its train can be offered three cycles later.
  input  logic      set_i,
  input  timer_t    timer_i,

  // A train is offered from TrainLead cycles before the timer's time, in even cycles only.
  output logic      due_o,
  output slot_t     slot_o,
  output logic      short_gap_o,  // as in timer_t
  input  logic      take_i,

  output activity_t activity_o
);
  localparam int unsigned Banks = 8;
  localparam int unsigned Entries = 2 * Banks;
  // A timer is nearly due within this many cycles, more than the latency from a tree to the list.
  localparam int unsigned NearCycles = 24;

  typedef logic [Banks-1:0] banks_t;  // a bit for each tree
  typedef logic [Entries-1:0] entries_t;  // a bit for each; the upper half is fed by the trees

  // The latest times that count as due, and as nearly due. due_by_q, due_q and due_o each add a
  // cycle, so due_by_q looks three cycles further ahead than TrainLead.
  stamp_t due_by_q, near_by_q;

  // ------------------------------------------------ the list

  timer_t timers_q[Entries];
  entries_t listed_q, due_q;  // the entries in use, and those whose time has come
  entries_t first_q;  // one-hot: the earliest entry that is due
  entries_t earlier_q[Entries];  // for each entry, the entries that are due before it

  // A timer that is being added to the list or to a tree, or moved from a tree to the list.
  logic incoming_valid_q;
  entries_t target_q;  // one-hot: the list entry that it goes to; zero if it goes to a tree
  timer_t incoming_q;

  always_ff @(posedge clk_i) begin
    {due_o, first_q} <= '0;
    if (listed_q != '0) begin
      automatic entries_t ready = listed_q & due_q;
      due_o <= odd_i && ready != '0;
      for (int i = 0; i < Entries; i++) begin
        if (listed_q[i]) begin
          first_q[i] <= ready[i] && (earlier_q[i] & ready) == '0;
          due_q[i] <= timers_q[i].at <= due_by_q;
        end
      end
    end

    listed_q <= (listed_q & ~(take_i ? first_q : '0)) | target_q;
    if (target_q != '0) begin
      // Compare the new timer with every entry. That gives its own row of earlier_q, and its bit in
      // each other row. On a tie the older entry goes first.
      automatic entries_t earlier = '0;
      for (int i = 0; i < Entries; i++) earlier[i] = timers_q[i].at <= incoming_q.at;
      for (int i = 0; i < Entries; i++) begin
        if (target_q[i]) begin
          earlier_q[i] <= earlier & ~target_q;
          due_q[i] <= incoming_q.at <= due_by_q;
          timers_q[i] <= incoming_q;
        end else begin
          earlier_q[i] <= earlier[i] ? earlier_q[i] & ~target_q : earlier_q[i] | target_q;
        end
      end
    end

    due_by_q <= later(now_i, TrainLead + 3);
    near_by_q <= later(now_i, TrainLead + NearCycles);
    if (rst_i) begin
      {listed_q, due_o} <= '0;
    end else begin
      assert (!due_o || $onehot(first_q)) else $error("the list's order has a loop");
      assert (!set_i || odd_i) else $error("a timer was set in an even cycle");
    end
  end

  always_comb begin
    {short_gap_o, slot_o} = '0;
    if (due_o) begin
      for (int i = 0; i < Entries; i++) begin
        {short_gap_o, slot_o} |= first_q[i] ? {timers_q[i].short_gap, timers_q[i].slot} : '0;
      end
    end
  end

  // ------------------------------------------------ the tournaments

  timer_t winner, winners_q[Banks];
  banks_t occupied_q, near_q;  // the trees that have a winner, and those where it is nearly due
  banks_t clearing_q;  // the winner has moved to the list, and the next is not yet known
  logic winner_valid, was_set, empty, tree_busy, any_bank_near;
  logic chosen_q;  // tree bank_q has the turn to move its winner to the list
  logic refills;  // it does so in this cycle
  logic [$clog2(Banks)-1:0] next_bank, bank_q;

  timer_tree #(.Slots(Trains), .Banks(Banks)) u_tree (
    .clk_i, .rst_i, .sweep_i,
    // A timer that goes to no list entry is set in its tree, and a winner that moves to the list's
    // upper half is cleared from its tree. One that goes to the lower half bypasses the trees.
    .update_i(incoming_valid_q && target_q[Banks-1:0] == '0), .set_i(target_q == '0),
    .timer_i(incoming_q),
    .valid_o(winner_valid), .was_set_o(was_set), .empty_o(empty), .winner_o(winner), .busy_o(tree_busy)
  );

  arbiter #(.Requests(Banks)) u_turns (
    .clk_i, .rst_i, .request_i(near_q & ~clearing_q & ~listed_q[Entries-1:Banks]),
    .valid_o(any_bank_near), .choice_o(next_bank), .take_i(any_bank_near && odd_i)
  );

  assign refills = chosen_q && near_q[bank_q];

  // The entry in the list's lower half for a timer that is due too soon for a tree, one-hot: the
  // entry that its train already has, or else a free one. Zero sends the timer to a tree after all.
  function automatic banks_t direct_entry();
    banks_t own = '0, free = '0;
    for (int i = 0; i < Banks; i++) own[i] = listed_q[i] && timers_q[i].slot == timer_i.slot;
    for (int i = Banks - 1; i >= 0; i--) if (!listed_q[i]) free = banks_t'(1) << i;
    return own != '0 ? own : free;
  endfunction

  always_ff @(posedge clk_i) begin
    incoming_valid_q <= set_i || refills;
    target_q <= '0;
    if (set_i) begin
      incoming_q <= timer_i;
      if (timer_i.at <= near_by_q) target_q <= entries_t'(direct_entry());
    end else if (refills) begin
      incoming_q <= winners_q[bank_q];
      target_q <= {banks_t'(1) << bank_q, banks_t'(0)};
      clearing_q[bank_q] <= 1'b1;
    end
    {chosen_q, bank_q} <= {any_bank_near && odd_i, next_bank};

    if (occupied_q != '0) begin
      for (int i = 0; i < Banks; i++) if (occupied_q[i]) near_q[i] <= winners_q[i].at <= near_by_q;
    end
    if (winner_valid) begin
      for (int i = 0; i < Banks; i++) begin
        if (winner.slot % slot_t'(Banks) == slot_t'(i)) begin
          winners_q[i] <= winner;
          occupied_q[i] <= !empty;
          near_q[i] <= !empty && winner.at <= near_by_q;
          if (!was_set) clearing_q[i] <= 1'b0;
        end
      end
    end
    if (rst_i) {incoming_valid_q, target_q, chosen_q, occupied_q, near_q, clearing_q} <= '0;
  end

  always_comb begin
    activity_o = busy_if(listed_q != '0 || incoming_valid_q || tree_busy);
    if (!activity_o.busy && occupied_q != '0) begin
      for (int i = 0; i < Banks; i++) begin
        activity_o = merge_activity(activity_o,
            waiting_for(occupied_q[i], winners_q[i].at, TrainLead + NearCycles));
      end
    end
  end
endmodule
