# shellcheck shell=bash
# Small models with the traits of users' ones, which once gave wrong answers: on PoCL, and with half arithmetic.
need_corpus
cargo build -q --locked --workspace --bins

# all_pass GROUP PRECISION [LAUNCHER]: a case that is refused fails too.
all_pass() {
    local cases=("$CORPUS/field/$1"/*/case.json)
    "${@:3}" "$CORPUS/venv/bin/python" board-tests/scripts/run_cases.py "$CORPUS/field/$1" --at-least ${#cases[@]} \
        --bamako "${CARGO_TARGET_DIR:-target}/debug/bamako" --options="--precision $2 --cache-dir $SCRATCH/programs"
}
intel=$(lab intel)
all_pass faults f32
all_pass faults-f16 f16
all_pass faults f32 "$intel/run"
all_pass faults-f16 f16 "$intel/run"
all_pass shapes f32 "$intel/run"
all_pass operators f32 "$intel/run"
