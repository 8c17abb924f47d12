# shellcheck shell=sh
# Makes the scratch folder, runs the two services in it, and removes all of it when its input ends, which happens
# however getssh does. Usage: keeper.sh PARENT PYTHON. It is a shell so that a survey sees two services, not one.

trap : HUP INT TERM PIPE
folder=$(mktemp -d "$1/demo-XXXXXX") || exit
echo "$folder"
if read -r word && [ "$word" = start ]; then
    for name in stock shop; do
        "$2" -I -S -B "$folder/$name" serve "$folder/$name.conf" </dev/null >>"$folder/$name.log" 2>&1 &
        services="$services $!"
    done
    read -r orderly
    # shellcheck disable=SC2086 # a list of numbers
    kill -s KILL $services
fi

# A change outlives getssh by design, so its watchdog is told to stop it.
for receipt in "$folder"/getssh/steps/receipt-*; do
    watchdog=$(awk '$1 == "job" { pid = $3 } /^(exit|stopped)/ { pid = "" } END { print pid }' "$receipt/events")
    [ -z "$watchdog" ] || { kill -s URG "$watchdog" && orderly=; }
done
wait
timers=$(cat "$folder"/getssh/steps/file-*/timer)
rm -rf "$folder"
# The timer of an edit ends within a second of finding its folder gone.
for timer in $timers; do
    for _ in 1 2 3 4 5 6 7 8 9 10; do kill -s 0 "$timer" && sleep 0.2; done
done
# A script that was just starting may make a folder again.
[ "$orderly" ] || { sleep 2 && rm -rf "$folder"; }
