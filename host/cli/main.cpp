#include "cli/commands.hpp"

int main(int argc, char** argv) { return rocelab::cli::run_program({argv + 1, argv + argc}); }
