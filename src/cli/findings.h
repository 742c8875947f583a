// Output of the commands that read and write rule files.
#pragma once

#include "formats/object_files.h"

namespace nodemark::cli {

// Prints the warnings and then the problems on standard error. True if there was no problem.
bool report_findings(const Findings& findings);

// As YAML documents on standard output.
void print_objects(std::span<const json::value> objects);

}  // namespace nodemark::cli
