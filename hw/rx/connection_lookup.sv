// Finds a received frame's connection, and applies the rules for received packets.
// One frame a cycle; five cycles of latency.
module connection_lookup import layout_pkg::*, engine_pkg::*; (
  input  logic                     clk_i,
  input  logic                     rst_i,
  input  sweep_t                   sweep_i,

  input  logic                     connect_i,
  input  connection_t              connection_i,
  input  reception_t               reception_i,

  input  logic                     no_rules_i,
  input  logic                     rule_write_i,
  input  logic [$clog2(Rules)-1:0] rule_index_i,
  input  rule_t                    rule_i,

  input  logic                     valid_i,
  input  arrival_t                 arrival_i,

  output logic                     valid_o,
  output arrival_t                 arrival_o,
  output reception_t               reception_o,
  output logic                     busy_o
);
  typedef struct packed {
    reception_t reception;
    arrival_t   arrival;
  } found_t;

  logic valid1_q, valid2_q, drop, mark, rules_busy;
  arrival_t arrival1_q;
  reception_t reception1;
  found_t found2_q, ruled;
  packet_e packet2_q;

  table_ram #(.T(reception_t), .Depth(Connections)) u_receptions (
    .clk_i,
    .write_i      (sweep_i.active || connect_i),
    .write_index_i(sweep_i.active ? sweep_i.index : connection_i),
    .data_i       (sweep_i.active ? '0 : reception_i),
    .read_i       (valid_i),
    .read_index_i (connection_t'(arrival_i.record.destination_qp)),
    .data_o       (reception1)
  );

  always_ff @(posedge clk_i) begin
    if (valid1_q) begin
      automatic record_t record = arrival1_q.record;
      record.connection = connection_t'(record.destination_qp);
      record.known = arrival1_q.for_us && reception1.open && reception1.generation == record.destination_qp[23:12];
      found2_q <= '{reception: reception1, arrival: '{lost: arrival1_q.lost, for_us: arrival1_q.for_us, record: record}};
      packet2_q <= record.known ? packet_of(record.opcode, record.extension.high[63:56]) : PacketOther;
    end
    if (valid_i) arrival1_q <= arrival_i;
    {valid2_q, valid1_q} <= rst_i ? '0 : {valid1_q, valid_i};
  end

  rule_table #(.T(found_t)) u_rules (
    .clk_i, .rst_i,
    .clear_i(no_rules_i), .write_i(rule_write_i), .index_i(rule_index_i), .rule_i,
    .valid_i(valid2_q), .data_i(found2_q), .packet_i(packet2_q),
    .connection_i(found2_q.arrival.record.connection), .psn_i(found2_q.arrival.record.psn),
    .valid_o, .data_o(ruled), .drop_o(drop), .mark_o(mark), .busy_o(rules_busy)
  );

  always_comb begin
    arrival_o = ruled.arrival;
    arrival_o.record.dropped = drop;
    arrival_o.record.marked = mark;
  end

  assign reception_o = ruled.reception;
  assign busy_o = valid1_q || valid2_q || rules_busy;
endmodule
