#include <malloc.h>

#include "cli/command_line.h"

int main(int argc, char** argv) {
  // Each network buffer would make malloc merge and sort its fast bins: a tenth of all CPU time.
  mallopt(M_MXFAST, 0);
  // Or the heap would shrink after each page of a list, and fault the next one in afresh.
  mallopt(M_TRIM_THRESHOLD, 1 << 20);
  mallopt(M_MMAP_THRESHOLD, 1 << 19);
  return nodemark::cli::run_command_line(argc, argv);
}
