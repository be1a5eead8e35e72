# shellcheck shell=bash
board-tests/scripts/test.sh --locked
