# shellcheck shell=bash
# Every kernel variant on a simulator that reports stray accesses, races and uninitialised reads.
board-tests/scripts/oclgrind.sh --locked
