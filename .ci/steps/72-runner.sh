# shellcheck shell=bash
# The Cargo runner, with stand-ins for ssh and adb that run the command on this machine.
# Runs beside the other steps.
runner=$PWD/board-tests/scripts/on-board.sh
mkdir -p "$SCRATCH/runner/board" && cd "$SCRATCH/runner" || exit
cat > ssh << 'SH'
#!/bin/bash
command=${*: -1}
[[ $* == "-- pi@board "* || $* == "-s 1234 shell -T "* ]] || exit 255
exec env -i PATH="$PATH" sh -c "${command/mktemp -d *bamako./mktemp -d $PWD/board/}"
SH
cat > probe << 'SH'
#!/bin/sh
echo "$1|$2|$BAMAKO_DEVICE" > report
exit 3
SH
chmod +x ssh probe && cp ssh adb
for board in ssh:pi@board adb:1234; do
    status=0
    PATH=$PWD:$PATH BAMAKO_BOARD=$board BAMAKO_DEVICE='Mali G610' "$runner" probe "it's \$x" '*' || status=$?
    [ $status = 3 ]
    [ "$(cat report)" = "it's \$x|*|Mali G610" ]
    [ -z "$(ls board)" ]
    rm report
done
