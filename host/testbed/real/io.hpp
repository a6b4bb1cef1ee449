#pragma once

// A forward declaration, because Asio's headers are slow to compile.
namespace boost::asio {
class io_context;
}

namespace rocelab {

/// The context for sockets and child processes. The Loop's time source runs it while waiting.
using Io = boost::asio::io_context;

}  // namespace rocelab
