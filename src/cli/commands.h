// Every command. Each is defined in the file of its name.
#pragma once

#include "cli/command.h"

namespace nodemark::cli {

Command agent_command();
Command apply_command();
Command controller_command();
Command notify_command();
Command release_command();

// The whole tree, with the global options bound to `globals`.
Command root_command(Globals& globals);

Command convert_command();
Command export_command();
Command plan_command();

// "-o,--output", for text or json.
Option output_option(std::string& format);

Command completion_command();
Command explain_command();
Command nodes_command();
Command taint_command();

}  // namespace nodemark::cli
