#!/bin/sh
# Checks a folder of rules for a pull request, and prints the plan as a comment for it.
# Give it an account that can only read, or add `--from SNAPSHOT` for a job with no cluster:
#
#   check.sh rules/ > comment.md
#
# It exits 1 for a rule that is not valid, and 3 for a plan that a person should read first.
rules=$1
shift
exec nodemark plan -f "$rules" -R --prune -o markdown \
  --fail-on evictions,lost-taints,over-limit,conflict,no-match,unused-rows "$@"
