// Owns the trains' tables, and advances one train every two cycles. Each such read-modify-write of
// a train's state is a visit, and its job is to start the train, change it, or send its next frame.
// With no other work it visits the last train again, so that a single train can fill the wire.
//
// A job is taken in an even cycle, stage 0. Its tables are read in stage 1 and loaded in stage 2,
// its conditions are evaluated in stage 3, and it is executed in stage 4. The results come out in
// stage 5.
module train_stepper import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,
  input  stamp_t         now_i,
  input  logic           odd_i,  // high in every other cycle
  input  sweep_t         sweep_i,  // clears the tables after reset

  // The sources of jobs, highest priority first. Timers (due_i) alternate with resumes and starts.
  input  logic           change_valid_i,
  input  change_t        change_i,
  output logic           change_taken_o,
  input  logic           opened_valid_i,  // a stalled train's window has advanced
  input  slot_t          opened_i,
  output logic           opened_taken_o,
  input  logic           resumed_valid_i,  // a parked train's pause is about to end
  input  slot_t          resumed_i,
  input  priority_t      resumed_priority_i,
  output logic           resumed_taken_o,
  input  logic           start_valid_i,
  input  train_command_t start_i,
  input  pace_t          start_pace_i,
  output logic           start_taken_o,
  input  logic           due_i,  // a train's timer has expired
  input  slot_t          due_slot_i,
  input  logic           due_short_gap_i,
  output logic           due_taken_o,

  // A read of the visited train's window from train_windows, answered in the next cycle.
  output logic           window_read_o,
  output slot_t          window_slot_o,
  input  window_t        window_i,
  input  paused_t        paused_i[8],  // the PFC state of each priority
  input  logic           request_room_i,  // there is room for another tx_request_o

  output logic           request_valid_o,
  output tx_request_t    tx_request_o,

  // The result of a visit. A train gets a new timer unless it has ended, is stalled by its window, or
  // is parked by a pause.
  output logic           visited_o,
  output timer_t         timer_o,
  output logic           timer_set_o,
  output cursor_t        cursor_o,
  output logic           stalled_o,
  output logic           parks_o,  // add the train to parked_trains, under priority_o
  output priority_t      priority_o,

  output logic           busy_o
);
  // A timer brings a train back eight cycles after its last visit at the soonest, which is too slow
  // for short frames at line rate. An unpaced train whose gap is below 2^ShortGapBits cycles is
  // therefore visited twice for each timer.
  localparam int unsigned ShortGapBits = 3;
  // The last train is revisited while its next frame is due within this many cycles.
  localparam int unsigned RevisitCycles = 12;

  typedef enum logic [1:0] {Send, Start, Change} job_e;

  typedef struct packed {
    job_e                     kind;
    logic                     again;  // an idle revisit of the previous train
    // The gap is so short that the visit ignores request_room_i.
    logic                     short_gap;
    logic                     followed;  // the next visit is to this train too, and sets the timer
    logic [7:0]               resumed;  // one-hot: the priority whose parked list the train has just left
    change_t                  change;  // a start uses its slot, time, PSN and pace too
    logic [StartFraction-1:0] fraction;  // of a cycle, in a start's time
  } job_t;

  typedef struct packed {
    logic       active;
    logic       stalled;  // its window is full
    logic [7:0] parked;  // the priorities in whose parked lists the train is
    pace_t      pace;
    fine_t      next;  // the scheduled departure of the next frame
    index_t     index;
    position_t  position;
    psn_t       psn;
  } progress_t;

  // ------------------------------------------------ 0: take a job

  logic [4:1] valid_q;  // a bit for each stage
  logic revisit_q;  // the last train's next frame may be due soon
  logic timer_had_turn_q;  // the last new job came from a timer
  logic can_take_job, resume_or_start_turn, timer_ready, takes_new_job;
  logic again;  // the previous train is visited again in this cycle
  job_t job1_q, job3_q;  // the job in stages 1 and 2, and the one in stages 3 and 4

  assign can_take_job = !odd_i && !job1_q.followed;
  assign timer_ready = due_i && request_room_i;
  assign resume_or_start_turn = can_take_job && !change_valid_i && !opened_valid_i &&
      (timer_had_turn_q || !timer_ready);
  assign change_taken_o = can_take_job && change_valid_i;
  assign opened_taken_o = can_take_job && !change_valid_i && opened_valid_i;
  assign resumed_taken_o = resume_or_start_turn && resumed_valid_i;
  assign start_taken_o = resume_or_start_turn && !resumed_valid_i && start_valid_i;
  assign due_taken_o = can_take_job && !change_valid_i && !opened_valid_i && timer_ready &&
                       !(timer_had_turn_q && (resumed_valid_i || start_valid_i));
  assign takes_new_job = can_take_job &&
      (change_valid_i || opened_valid_i || resumed_valid_i || start_valid_i || timer_ready);
  // Do not revisit a train while another is due and waiting for room, which the revisit would take.
  assign again = !odd_i && (job1_q.followed || (revisit_q && !due_i && job1_q.kind != Start));

  task automatic take_job();
    // The default job is a Send for the previous job's train, whose slot job1_q still holds.
    {job1_q.kind, job1_q.again, job1_q.followed, job1_q.resumed} <= {Send, 10'd0};
    job1_q.short_gap <= job1_q.followed && job1_q.short_gap;
    if (change_taken_o) begin
      {job1_q.kind, job1_q.change} <= {Change, change_i};
      job1_q.followed <= change_i.to.kind == ChangeRewind;
    end else if (start_taken_o) begin
      {job1_q.kind, job1_q.change.pace} <= {Start, start_pace_i};
      {job1_q.change.to.slot, job1_q.change.to.psn} <= {start_i.slot, start_i.first_psn};
      {job1_q.change.to.at, job1_q.fraction} <= start_i.start;
    end else if (opened_taken_o) begin
      job1_q.change.to.slot <= opened_i;
    end else if (resumed_taken_o) begin
      {job1_q.change.to.slot, job1_q.resumed} <= {resumed_i, 8'd1 << resumed_priority_i};
    end else if (due_taken_o) begin
      {job1_q.change.to.slot, job1_q.followed, job1_q.short_gap} <= {due_slot_i, due_short_gap_i, due_short_gap_i};
    end else begin
      job1_q.again <= !job1_q.followed;
    end
  endtask

  // ------------------------------------------------ 1: read the tables

  train_t stored_train, train_q;
  progress_t stored_progress, progress_q;
  // The state that the latest visit left its train in.
  progress_t result_q;
  slot_t slot_q;
  tag_t tag_q;
  logic one_left_q;  // only one packet remains
  // The job being loaded is for the same train as the job in stage 4, or as result_q.
  logic same_as_last_q, same_as_result_q;

  assign window_read_o = valid_q[1];
  assign window_slot_o = job1_q.change.to.slot;

  table_ram #(.T(train_t), .Depth(Trains)) u_trains (
    .clk_i,
    .write_i(start_taken_o), .write_index_i(start_i.slot), .data_i(start_i.train),
    .read_i(valid_q[1] && !job1_q.again), .read_index_i(window_slot_o), .data_o(stored_train)
  );

  table_ram #(.T(progress_t), .Depth(Trains)) u_progress (
    .clk_i,
    .write_i(visited_o || sweep_i.active), .write_index_i(sweep_i.active ? slot_t'(sweep_i.index) : slot_q),
    .data_i(result_q), .read_i(valid_q[1]), .read_index_i(window_slot_o), .data_o(stored_progress)
  );

  // ------------------------------------------------ 3: work out the conditions

  window_t window_q;
  paused_t pause_q;
  // The latest departures for which due_q and near_q are set. When a job is in stage 3, due_by_q is
  // TrainLead cycles after the time of its stage 0.
  stamp_t due_by_q, near_by_q;
  logic first_q, last_q;  // the next packet is the first, or the last, of its message
  logic ended_q, stalled_q, paused_q, room_q;
  logic awaits_window_q;  // the frame is scheduled before the window update that admits it
  logic awaits_pause_end_q;  // the frame is scheduled before the end of its priority's pause
  logic due_q;  // the frame is due, and can be requested now
  logic near_q;  // the frame is due soon enough for a revisit
  logic behind_q;  // an unpaced train is late, so its schedule restarts from now
  logic tag_matches_q;  // a change is for this train, and not an earlier one in its slot
  logic too_soon_q, too_late_q;  // the frame is before a change's `at`, or after its `latest`
  logic periodic_ack_q;  // this PSN is one of those that ack_shift gives an AckReq
  gap_t gap_q;  // from this frame to the next
  index_t packets_left_q;  // this packet included
  position_t extra_psns_q;  // the PSNs that a READ request consumes after its own
  logic [31:0] offset_q;  // of this packet in its message, in bytes

  task automatic decide();
    logic first = progress_q.position == '0;
    logic last = progress_q.position == train_q.last_position;
    logic window_applies = train_q.windowed && (first || !train_q.whole_messages);
    stamp_t next = progress_q.next.cycle;
    first_q <= first || train_q.reads;
    last_q <= last || train_q.reads;
    gap_q <= first ? progress_q.pace.first_gap : last ? progress_q.pace.last_gap : progress_q.pace.middle_gap;
    ended_q <= !progress_q.active || progress_q.index == train_q.packets;
    stalled_q <= window_applies && !is_ahead(window_q.limit, progress_q.psn);
    // The frame needed the latest window update if the train had stalled, or if its PSN lies
    // outside the previous window. It must then not leave before that update's time.
    awaits_window_q <= (progress_q.stalled ||
        (window_applies && !is_ahead(window_q.previous, progress_q.psn))) && next < window_q.at;
    paused_q <= pause_q.begun && pause_q.lasting;
    awaits_pause_end_q <= pause_q.begun && next < pause_q.ends;
    due_q <= next <= due_by_q;
    near_q <= next <= near_by_q;
    room_q <= request_room_i || job3_q.short_gap;
    packets_left_q <= train_q.packets - (job3_q.kind == Start ? '0 : progress_q.index);
    behind_q <= !progress_q.pace.paced && next < now_i;
    tag_matches_q <= progress_q.active && train_q.tag == job3_q.change.to.tag;
    too_soon_q <= next < job3_q.change.to.at;
    too_late_q <= job3_q.change.to.kind == ChangePace && next > job3_q.change.latest;
    periodic_ack_q <= train_q.ack_shift <= 24 && (progress_q.psn & ~(24'hffffff << train_q.ack_shift)) == '0;
    extra_psns_q <= train_q.reads ? train_q.last_position - progress_q.position : '0;
    offset_q <= 32'({progress_q.position, 8'd0}) << train_q.mtu;
  endtask

  // ------------------------------------------------ 4: carry the job out

  logic blocked;  // the train cannot send, and gets no timer
  logic emits;  // this visit requests a frame
  logic ends;  // that frame is the train's last

  assign blocked = job3_q.kind == Send && (ended_q || stalled_q || paused_q);
  assign emits = job3_q.kind == Send && !blocked && !awaits_window_q && !awaits_pause_end_q &&
      due_q && room_q;
  assign ends = emits && packets_left_q == 1;

  function automatic progress_t next_progress();
    progress_t after = progress_q;
    rewind_t to = job3_q.change.to;
    after.parked &= ~job3_q.resumed;
    if (job3_q.kind == Start) begin
      {after.active, after.stalled, after.pace} = {2'b10, job3_q.change.pace};
      {after.next, after.index, after.position} = {fine_of({to.at, job3_q.fraction}), index_t'(0), position_t'(0)};
      after.psn = to.psn;
    end else if (job3_q.kind == Change) begin
      if (tag_matches_q) begin
        if (to.kind == ChangeStop) after.active = 1'b0;
        if (to.kind == ChangePace) after.pace = job3_q.change.pace;
        if (to.kind == ChangeRewind) {after.stalled, after.index, after.position, after.psn} = {1'b0, to.index, to.position, to.psn};
        if (too_soon_q || too_late_q) after.next = middle_of(too_soon_q ? to.at : job3_q.change.latest);
      end
    end else if (emits) begin
      after.stalled = 1'b0;
      after.next = behind_q ? middle_of(now_i) : progress_q.next + $bits(fine_t)'(gap_q);
      after.index = progress_q.index + index_t'(extra_psns_q) + 1'b1;
      after.position = last_q ? '0 : progress_q.position + 1'b1;
      after.psn = progress_q.psn + psn_t'(extra_psns_q) + 1'b1;
    end else if (!ended_q) begin
      // No frame is sent. Note why, and postpone the frame to the window update or the end of the
      // pause that it waits for.
      after.stalled = stalled_q;
      if (!stalled_q && paused_q) after.parked |= 8'd1 << train_q.pause_priority;
      if (!stalled_q && awaits_window_q) after.next = middle_of(window_q.at);
      else if (!blocked && awaits_pause_end_q) after.next = middle_of(pause_q.ends);
    end
    return after;
  endfunction

  function automatic tx_request_t frame();
    tx_request_t built = '0;
    built.source = train_q.stored ? FromPayload : FromPattern;
    built.ack_request = (last_q && train_q.ack_last) || periodic_ack_q;
    // In the store, each earlier packet of the message takes MTU / 64 + 2 words. So this one starts
    // offset / 64 + 2 * position words after the first.
    built.address = train_q.address + offset_q[16:6] + {progress_q.position[9:0], 1'b0};
    built.connection = train_q.connection;
    built.bytes = last_q ? bytes_t'(train_q.last_bytes) : bytes_t'(256) << train_q.mtu;
    built.at = progress_q.next.cycle;
    built.opcode = {1'b0, train_q.service, first_q ? train_q.first_opcode : last_q ? train_q.last_opcode : train_q.middle_opcode};
    built.psn = progress_q.psn;
    // A READ that was rewound to mid-message requests only the remainder, so its RETH is advanced
    // by offset_q. Any other packet that has a RETH is first in its message, where offset_q is
    // zero.
    built.extension = train_q.extension;
    built.extension[223:160] += 64'(offset_q);  // the RETH's virtual address
    built.extension[127:96] -= offset_q;  // the RETH's DMA length
    if (!first_q) built.extension.aeth_or_imm = train_q.extension[95:64];  // the immediate data
    return built;
  endfunction

  always_ff @(posedge clk_i) begin
    {visited_o, timer_set_o, request_valid_o, parks_o} <= '0;
    if (valid_q[4] || valid_q[2]) begin
      automatic progress_t after = result_q;
      if (valid_q[4]) begin
        after = next_progress();
        if (emits) tx_request_o <= frame();
        request_valid_o <= emits;
        visited_o <= 1'b1;
        // A revisit that neither sent nor postponed a frame sets no timer, since the train's last
        // one still stands.
        timer_set_o <= !blocked && !ends && !job3_q.followed &&
            (!job3_q.again || emits || awaits_window_q || awaits_pause_end_q);
        slot_q <= job3_q.change.to.slot;
        one_left_q <= packets_left_q == (emits ? 2 : 1);
        // Park a train that only a pause stops, unless it is already in that priority's list.
        parks_o <= job3_q.kind == Send && !ended_q && !stalled_q && paused_q &&
                   (progress_q.parked & ~job3_q.resumed & (8'd1 << train_q.pause_priority)) == '0;
        {priority_o, tag_q} <= {train_q.pause_priority, train_q.tag};
        revisit_q <= !blocked && (near_q || awaits_window_q || awaits_pause_end_q);
      end
      // Stage 2: load. The RAM does not yet hold the previous two jobs' results, so those are bypassed.
      if (valid_q[2]) begin
        progress_q <= same_as_last_q ? after : same_as_result_q ? result_q : stored_progress;
        train_q <= stored_train;
        window_q <= window_i;
        pause_q <= paused_i[stored_train.pause_priority];
        job3_q <= job1_q;
      end
      if (valid_q[4]) result_q <= after;
    end
    if (valid_q[3]) decide();
    if (valid_q[1]) begin
      same_as_last_q <= valid_q[3] && job3_q.change.to.slot == window_slot_o;
      same_as_result_q <= visited_o && slot_q == window_slot_o;
    end

    valid_q <= {valid_q[3:1], takes_new_job || again};
    if (takes_new_job || again) take_job();
    if (takes_new_job) {revisit_q, timer_had_turn_q} <= {1'b1, due_taken_o};
    due_by_q <= later(now_i, TrainLead - 2);
    near_by_q <= later(now_i, TrainLead + RevisitCycles);
    if (rst_i) {valid_q, job1_q.followed, revisit_q, timer_had_turn_q, result_q.active, result_q.parked} <= '0;
  end

  // A message's first frame is its longest, so if first_gap is short then every gap is.
  assign timer_o = '{short_gap: !result_q.pace.paced && result_q.pace.first_gap >> (GapFraction + ShortGapBits) == '0 && !one_left_q,
                     slot: slot_q, at: result_q.next.cycle};
  assign cursor_o = '{active: result_q.active, tag: tag_q, index: result_q.index, position: result_q.position, psn: result_q.psn};
  assign stalled_o = result_q.stalled;
  assign busy_o = valid_q != '0 || visited_o || start_valid_i || opened_valid_i || resumed_valid_i;
endmodule
