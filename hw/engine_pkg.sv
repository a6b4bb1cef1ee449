// The types that the engine's pipeline stages pass to each other.
package engine_pkg;
  import layout_pkg::*;
  import wire_pkg::*;

  // ------------------------------------------------ time

  // On an idle wire, a frame can leave this many cycles after the arbiter takes it.
  localparam int unsigned TxLatency = 18;
  // A frame is offered to the arbiter ArbiterLead cycles before it is due, and train_stepper begins
  // to produce it TrainLead cycles before. Each lead covers the latency of the later stages, with a
  // small margin.
  localparam int unsigned ArbiterLead = TxLatency + 2;
  localparam int unsigned TrainLead = ArbiterLead + 13;

  function automatic stamp_t later(stamp_t at, int unsigned cycles);
    return at + stamp_t'(cycles);
  endfunction

  // A time in fixed point: whole cycles and a fraction.
  typedef struct packed {
    stamp_t                 cycle;
    logic [GapFraction-1:0] fraction;
  } fine_t;

  function automatic fine_t fine_of(start_t start);
    return {start, {GapFraction - StartFraction{1'b0}}};
  endfunction

  // The time half a cycle into `cycle`. Departures are rounded down to a whole cycle, so a schedule
  // that starts from here is in effect rounded to the nearest.
  function automatic fine_t middle_of(stamp_t cycle);
    return '{cycle: cycle, fraction: 1 << (GapFraction - 1)};
  endfunction

  // For idle skipping in simulation: whether a module is busy, and if not, the first cycle in which it
  // may have work.
  typedef struct packed {
    logic   busy;
    stamp_t wake;
  } activity_t;

  function automatic activity_t busy_if(logic busy);
    return '{busy: busy, wake: '1};
  endfunction

  // Combines the activity of two modules.
  function automatic activity_t merge_activity(activity_t first, activity_t second);
    return '{busy: first.busy || second.busy, wake: first.wake < second.wake ? first.wake : second.wake};
  endfunction

  // The activity of a module that waits for `at`, if `valid`, and acts `lead` cycles before it. It
  // wakes four cycles sooner still, so that its registered comparison with the time is up to date.
  function automatic activity_t waiting_for(logic valid, stamp_t at, int unsigned lead);
    stamp_t early = stamp_t'(lead) + 4;
    return '{busy: 1'b0, wake: !valid ? '1 : at > early ? at - early : '0};
  endfunction

  // The sweep that initialises every table's entries after reset, one index in each cycle.
  typedef struct packed {
    logic        active;
    connection_t index;
  } sweep_t;

  // ------------------------------------------------ sending

  // Where a frame's bytes come from.
  typedef enum logic [1:0] {
    FromPattern,  // a connection's packet, whose payload is the test pattern
    FromPayload,  // a connection's packet, whose payload is in the store (frame_builder's RAM)
    FromStore,  // a whole frame in the store
    FromQueue  // a forwarded frame
  } source_e;

  // The fields that frame_builder needs in order to set ECN in a forwarded frame.
  typedef struct packed {
    logic        has_vlan;
    logic        ipv6;
    logic [15:0] checksum;  // of the marked IPv4 header
  } patch_t;

  // An order to the transmit path to send one frame of any kind; it is not an RDMA request. Rules may
  // mark or corrupt the frame in addition to what is set here.
  typedef struct packed {
    extension_t  extension;
    source_e     source;
    logic        unscheduled;  // it has no scheduled time, and so cannot be late
    logic        copy;  // a rule delayed or duplicated the frame, so no rule acts on it again
    logic        mark;
    logic        corrupt;
    logic        frees_raw_words;  // a raw frame's last copy: free its words in the store
    logic        ack_request;
    address_t    address;  // in the store
    patch_t      patch;
    connection_t connection;
    bytes_t      bytes;  // of payload, or of the whole frame
    stamp_t      at;
    logic [7:0]  opcode;
    psn_t        psn;
  } tx_request_t;

  // A request to send, at time `at`, a whole frame that is in the store.
  function automatic tx_request_t stored_frame(stamp_t at, address_t address, bytes_t length);
    return '{source: FromStore, at: at, address: address, bytes: length, default: '0};
  endfunction

  // A frame's plan: its finished headers, and where its other parts lie. Offsets count bytes from
  // the frame's start.
  typedef struct packed {
    source_e      source;
    logic         withheld;  // a rule dropped or delayed it, so it has a record but no beats
    logic         frees_raw_words;
    address_t     address;
    patch_t       patch;
    pattern_t     pattern;
    logic [6:0]   payload_at;
    bytes_t       payload_end;
    bytes_t       icrc_at;
    record_t      record;  // record.at is the scheduled departure
    logic [895:0] header;
  } plan_t;

  // Where a beat lies in its frame, for the ICRC calculation.
  typedef struct packed {
    logic  first;
    logic  second;  // the second beat, which may also hold fields that the ICRC masks
    logic  has_vlan;
    logic  ipv6;
    fill_t covered;  // how many of the beat's leading bytes come before the end of the CRC's range
  } icrc_place_t;

  // ------------------------------------------------ receiving

  // The fields of a received frame that forwarding needs.
  typedef struct packed {
    logic      to_first_host;  // in a hairpin: it came from intake_t.second_host
    logic      has_vlan;
    logic      ipv6;
    logic      ecn_capable;
    priority_t pause_priority;
  } forward_info_t;

  // A received frame's record, while the stages fill it in.
  typedef struct packed {
    logic          lost;  // there is no room to record it
    logic          well_formed;  // it has a legal length and a good FCS
    logic          giant;  // it is longer than LongestFrame
    logic          pause;  // it is a pause frame
    logic          for_us;  // intact, to this port's MAC, and of a kind that a connection takes
    forward_info_t forward_info;
    logic [6:0]    payload_at;
    logic [16:0]   payload_end;
    record_t       record;
  } arrival_t;

  // Whether a rule drops or delays a frame, so that it is not sent or delivered at its own time.
  function automatic logic is_withheld(logic dropped, effect_e effect);
    return dropped || effect == EffectDelay;
  endfunction

  // A received PFC frame, which takes effect at time `at`.
  typedef struct packed {
    stamp_t           at;
    logic [7:0]       priorities;  // the class-enable vector
    logic [7:0][15:0] quanta;
  } pause_t;

  // An ACK, NAK or CNP that is waiting for its scheduled time.
  typedef struct packed {
    priority_t   pause_priority;
    connection_t connection;
    stamp_t      at;
    psn_t        psn;
    logic [23:0] msn;
  } answer_t;

  // An entry of read_server's queue: a READ to respond to, or an ACK or NAK that must not overtake
  // a READ response.
  typedef struct packed {
    logic        read;  // a READ; otherwise an ACK, or a NAK if `nak` is set
    logic        nak;
    mtu_t        mtu;
    logic [31:0] length;
    stamp_t      at;
    priority_t   pause_priority;
    connection_t connection;
    psn_t        psn;
    logic [23:0] msn;
  } read_job_t;

  // An acknowledgement or a response that has arrived for a connection's train.
  typedef struct packed {
    logic        response;  // a response to a READ or an atomic
    logic        nak;
    connection_t connection;
    psn_t        next_psn;  // the first unacknowledged PSN
    stamp_t      at;
  } feedback_t;

  // ------------------------------------------------ trains

  // The time at which train_stepper must next process (visit) a train.
  typedef struct packed {
    logic   short_gap;  // unpaced with short frames: the train sends two frames for each timer
    slot_t  slot;
    stamp_t at;
  } timer_t;

  // A train's current position, from which a NAK's rewind is calculated.
  typedef struct packed {
    logic      active;
    tag_t      tag;
    index_t    index;
    position_t position;
    psn_t      psn;
  } cursor_t;

  // The first PSN outside a train's window is `limit` from time `at`, and `previous` until then.
  typedef struct packed {
    stamp_t at;
    psn_t   previous;
    psn_t   limit;
  } window_t;

  // The state of one priority's PFC pause, as train_stepper needs it.
  typedef struct packed {
    logic   begun;  // the latest pause has begun; this stays set after it ends
    logic   lasting;  // the end is not yet near, so the priority's trains stay stopped
    stamp_t ends;
  } paused_t;

  // ------------------------------------------------ holding and forwarding

  // Where a delayed frame goes: to be sent, to the receive path, or to forward_intake.
  typedef enum logic [1:0] {ToArbiter, ToReceiver, ToIntake} consumer_e;

  // A frame that a rule has delayed (held), and the module that takes it at time `at`.
  typedef struct packed {
    consumer_e consumer;
    stamp_t    at;
    record_t   content;  // or a tx_request_t or a descriptor_t, in the lowest bits
  } held_t;

  // A held frame that is to be sent is released this many cycles before it is due.
  localparam int unsigned HeldLead = ArbiterLead + 8;

  // Describes a received frame that waits in forward_intake to be forwarded.
  typedef struct packed {
    logic                            saved;  // a copy is in forward_intake's buffer `cell_index`
    logic [$clog2(HeldForwards)-1:0] cell_index;
    logic                            mark;
    logic                            corrupt;
    forward_info_t                   forward_info;
    bytes_t                          length;
    stamp_t                          at;
  } descriptor_t;

  // One word of a forwarded frame, on its way to a queue. The fields other than `first` and `data` are
  // valid only with the first word.
  typedef struct packed {
    logic      first;
    logic      mark;
    logic      corrupt;
    logic      has_vlan;
    logic      ipv6;
    logic      ecn_capable;
    priority_t pause_priority;
    bytes_t    length;
    word_t     data;
  } forward_word_t;

  // A ring in card memory. `host_index` is the host's write index for commands, or its read index for
  // records.
  typedef struct packed {
    logic [63:0] base;
    logic [31:0] mask;  // the size in words, minus one
    logic [31:0] host_index;
  } ring_t;

endpackage
