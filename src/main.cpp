#include <malloc.h>

#include "cli/command_line.h"

int main(int argc, char** argv) {
  // Each network buffer would make malloc merge and sort its fast bins: a tenth of all CPU time.
  mallopt(M_MXFAST, 0);
  return nodemark::cli::run_command_line(argc, argv);
}
