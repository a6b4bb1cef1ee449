#pragma once

namespace rocelab {

/// Turns SIGINT, SIGTERM and SIGHUP into a RunError from the next `throw_if_interrupted`, so that
/// destructors stop traffic, end launched commands and remove partial files.
void catch_interrupts();

/// Acts as such a signal does, on every thread.
void interrupt();

bool is_interrupted();
void throw_if_interrupted();

}  // namespace rocelab
