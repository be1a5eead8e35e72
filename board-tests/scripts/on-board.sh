#!/usr/bin/env bash
# A Cargo runner: copies a program to a board, runs it there, and brings back the files that it wrote in its folder.
# usage: BAMAKO_BOARD=ssh:[USER@]HOST|adb|adb:SERIAL on-board.sh PROGRAM [ARGUMENT...]
#
# The other BAMAKO_ variables, and RUST_BACKTRACE, go along. The exit status is the program's.
set -euo pipefail
usage() { sed -n 's/^# usage/usage/p' "$0" >&2 && exit 2; }
[ -f "${1:-}" ] || usage
case ${BAMAKO_BOARD:-} in
    ssh:?*) shell=(ssh -- "${BAMAKO_BOARD#ssh:}") temporary=/tmp ;;
    adb) shell=(adb shell -T) temporary=/data/local/tmp ;;
    adb:?*) shell=(adb -s "${BAMAKO_BOARD#adb:}" shell -T) temporary=/data/local/tmp ;;
    *) usage ;;
esac

# The board's shell may not be bash.
quoted() {
    local word quote=\'
    for word; do printf "'%s' " "${word//$quote/$quote\\$quote$quote}"; done
}

variables=()
for name in $(compgen -e | grep -E '^(BAMAKO_|RUST_BACKTRACE$)' | grep -vx BAMAKO_BOARD || true); do
    variables+=("$name=${!name}")
done
folder=$(quoted "$("${shell[@]}" "mktemp -d $temporary/bamako.XXXXXX" < /dev/null)")
[ "$folder" != "$(quoted '')" ] || { echo "error: $BAMAKO_BOARD cannot be reached" >&2 && exit 1; }
trap '"${shell[@]}" "rm -r $folder" < /dev/null' EXIT
"${shell[@]}" "cd $folder && mkdir files && cat > program && chmod +x program" < "$1"
status=0
"${shell[@]}" "cd $folder && cd files && env $(quoted "${variables[@]}" ../program "${@:2}")" || status=$?
"${shell[@]}" "cd $folder && tar -cf - files" < /dev/null | tar -xf - --strip-components=1 --no-same-owner
exit $status
