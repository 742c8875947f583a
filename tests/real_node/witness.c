// The pods' only program, their sandboxes' included. On SIGTERM it appends its second argument to
// the file named by its first, and ends.
#include <signal.h>
#include <stdio.h>

int main(int count, char** arguments) {
  sigset_t signals;
  int received;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  sigwait(&signals, &received);
  FILE* file = count == 3 ? fopen(arguments[1], "a") : NULL;
  if (file) fprintf(file, "%s\n", arguments[2]);
  return 0;
}
