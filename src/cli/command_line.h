#pragma once

namespace nodemark::cli {

// Parses the arguments, runs the command that they name and returns the exit status.
int run_command_line(int argc, const char* const* argv);

}  // namespace nodemark::cli
