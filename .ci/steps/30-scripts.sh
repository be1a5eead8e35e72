# shellcheck shell=bash
PATH=$(lab python)/env/bin:$PATH
git grep -lzE '^#(!.*sh$| shellcheck shell=)' -- ':!*.md' ':!*.rs' | xargs -0 shellcheck
ruff check --no-cache --config .ci/ruff.toml
ruff format --no-cache --config .ci/ruff.toml --check
git ls-files -z '*.py' ':!*/test_*.py' | xargs -0 -r mypy --config-file .ci/mypy.ini --cache-dir "$SCRATCH/mypy"
