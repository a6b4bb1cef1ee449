#pragma once

// Asio's headers are heavy, and only the files that do input and output need them.
namespace boost::asio {
class io_context;
}

namespace rocelab {

/// Sockets and child processes. The Loop's time source runs it while waiting.
using Io = boost::asio::io_context;

}  // namespace rocelab
