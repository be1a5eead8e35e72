# shellcheck shell=bash
# The cost model's own tests, and the networks' modelled clocks on a G610 against their kept figures.
lab mali > /dev/null
"$(lab python)/env/bin/python" board-tests/scripts/test_mali_cost.py

need_corpus
cargo build -q --locked --workspace --bins
board-tests/scripts/mali_plans.sh "${CARGO_TARGET_DIR:-target}/debug/bamako" "$CORPUS/models" "$SCRATCH/mali-plans"
board-tests/scripts/mali_budget.py "$SCRATCH"/mali-plans/*.plan
