# shellcheck shell=bash
# The examples that need a tokenizer. They download their models, and run on Intel's runtime, which has half arithmetic.
apt_install espeak-ng
need_example_features
language=(--locked --workspace "$EXAMPLE_FEATURES" --example chat --example transcribe)
cargo test -q "${language[@]}"
cargo build -q "${language[@]}"
built=${CARGO_TARGET_DIR:-target}/debug/examples intel=$(lab intel)/run python=$(lab python)/env/bin/python

espeak-ng -w "$SCRATCH/speech.wav" "Please turn off the lights in the kitchen, and open the window."
"$intel" "$built/transcribe" "$SCRATCH/speech.wav" | tee "$SCRATCH/transcript.txt"
grep -qi kitchen "$SCRATCH/transcript.txt"
whisper=${XDG_CACHE_HOME:-$HOME/.cache}/bamako/models/Xenova/whisper-tiny.en
"$python" board-tests/scripts/whisper_reference.py "$whisper" "$SCRATCH/speech.wav" | diff - "$SCRATCH/transcript.txt"
"$intel" "$built/transcribe" "$SCRATCH/speech.wav" --f16 | diff - "$SCRATCH/transcript.txt"

# The first 32 greedy tokens of Hugging Face's `transformers` 4.57.
"$intel" "$built/chat" --tokens 32 "Why is the sky blue?" | diff - <(
    echo "The sky is blue because of a process called Rayleigh scattering." \
        "This is the scattering of light by tiny particles in the atmosphere, specifically nitrogen and oxygen molecules."
)
