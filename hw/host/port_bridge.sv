// All the clock crossings between the AXI side and one port.
module port_bridge import layout_pkg::*, wire_pkg::*; (
  input  logic   host_clk_i,
  input  logic   host_rst_i,
  input  logic   enable_i,
  output logic   ready_o,  // the port's tables have been cleared
  output logic   command_room_o,  // for a burst of 16 words
  input  logic   command_push_i,
  input  word_t  command_i,
  input  logic   record_room_i,
  output logic   record_valid_o,
  output word_t  record_o,
  input  logic   query_push_i,  // ignored if the FIFO of queries is full
  input  query_t query_i,
  output reply_t reply_o,  // the latest reply to a statistics query

  input  logic   port_clk_i,
  input  logic   port_rst_i,
  output logic   enable_o,
  input  logic   ready_i,
  output logic   command_valid_o,
  output word_t  command_o,
  input  logic   command_taken_i,
  output logic   record_room_o,  // for two more words
  input  logic   record_push_i,
  input  word_t  record_i,
  output logic   query_valid_o,
  output query_t query_o,
  input  logic   query_taken_i,  // reply_i is valid in the same cycle
  input  reply_t reply_i,

  output logic   busy_o
);
  logic record_available, query_room, reply_room, reply_valid;
  reply_t reply;
  logic [3:0] busy;

  synchroniser u_enable (.clk_i(port_clk_i), .async_i(enable_i), .level_o(enable_o));
  synchroniser u_ready (.clk_i(host_clk_i), .async_i(ready_i), .level_o(ready_o));

  crossing_fifo #(.T(word_t), .Depth(32), .Slack(16)) u_commands (
    .write_clk_i(host_clk_i), .write_rst_i(host_rst_i), .room_o(command_room_o), .push_i(command_push_i), .data_i(command_i),
    .read_clk_i(port_clk_i), .read_rst_i(port_rst_i), .valid_o(command_valid_o), .data_o(command_o), .pop_i(command_taken_i),
    .busy_o(busy[0])
  );

  crossing_fifo #(.T(word_t), .Depth(32), .Slack(2)) u_records (
    .write_clk_i(port_clk_i), .write_rst_i(port_rst_i), .room_o(record_room_o), .push_i(record_push_i), .data_i(record_i),
    .read_clk_i(host_clk_i), .read_rst_i(host_rst_i), .valid_o(record_available), .data_o(record_o),
    .pop_i(record_valid_o), .busy_o(busy[1])
  );

  assign record_valid_o = record_available && record_room_i;

  crossing_fifo #(.T(query_t), .Depth(4)) u_queries (
    .write_clk_i(host_clk_i), .write_rst_i(host_rst_i), .room_o(query_room), .push_i(query_push_i && query_room), .data_i(query_i),
    .read_clk_i(port_clk_i), .read_rst_i(port_rst_i), .valid_o(query_valid_o), .data_o(query_o), .pop_i(query_taken_i),
    .busy_o(busy[2])
  );

  crossing_fifo #(.T(reply_t), .Depth(4)) u_replies (
    .write_clk_i(port_clk_i), .write_rst_i(port_rst_i), .room_o(reply_room), .push_i(query_taken_i && reply_room), .data_i(reply_i),
    .read_clk_i(host_clk_i), .read_rst_i(host_rst_i), .valid_o(reply_valid), .data_o(reply),
    .pop_i(reply_valid), .busy_o(busy[3])
  );

  always_ff @(posedge host_clk_i) begin
    if (reply_valid) reply_o <= reply;
    if (host_rst_i) reply_o <= '0;
  end

  assign busy_o = busy != '0 || record_valid_o;
endmodule
