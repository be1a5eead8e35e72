# shellcheck shell=bash
# The built NNAPI library: its symbols, a C program with the profiler, and Android's test vectors.
need_corpus
cargo build -p bamako-nnapi --locked
built=${CARGO_TARGET_DIR:-target}/debug on_device=$(lab intel)/run

nm -D --defined-only --format=just-symbols "$built/libneuralnetworks.so" | sort > "$SCRATCH/nnapi-symbols"
grep -oE 'ANeuralNetworks\w+_\w+' runtime/nnapi/include/NeuralNetworks.h | sort | diff - "$SCRATCH/nnapi-symbols"
[ "$(wc -l < "$SCRATCH/nnapi-symbols")" = 24 ]

cc -std=c99 -Wall -Wextra -pedantic -Werror -I runtime/nnapi/include runtime/nnapi/examples/add.c \
    -L "$built" -lneuralnetworks -Wl,-rpath,"$(realpath "$built")" -o "$SCRATCH/nnapi-add"
[ "$(BAMAKO_SYNC=1 BAMAKO_TRACE=$SCRATCH/nnapi-trace.json "$on_device" "$SCRATCH/nnapi-add")" = '0 22 33' ]
grep -q ADD_0 "$SCRATCH/nnapi-trace.json"

"$on_device" python3 runtime/nnapi/tests/conformance.py "$built/libneuralnetworks.so" \
    ../shared/corpus/nnapi/cases.jsonl --at-least 293
