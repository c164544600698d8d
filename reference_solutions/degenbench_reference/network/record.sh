# Usage: record.sh CLIENT WATCHED FILE LOCAL_PORT CURL_ARGUMENT...
# Makes a request from CLIENT under a capture on WATCHED, and prints "ok" or "failed". Only a
# failure keeps its FILE. Every wait is for an event, so that a busy machine changes nothing.
client=$1 watched=$2 kept=$DEGENBENCH_OUTPUT/$3 port=$4
shift 4
# In memory until it is whole: tcpdump says nothing when a disk is full.
log=$(mktemp) && file=$(mktemp) || exit

# Runs a command until it succeeds. The tries are counted, so a pause uses none up.
await() {
    for _ in $(seq 2000); do
        "$@" && return
        kill -0 $recorder 2>/dev/null && [ "$(stat -fc %a "$file")" != 0 ] || break
        sleep 0.03
    done
    echo "tcpdump has stopped, or has no space left: $(cat "$log")" >&2
    kill $recorder $request 2>/dev/null
    exit 1
}

# The timer of a socket counts its retransmissions.
is_settled() {
    kill -0 $request 2>/dev/null || return 0
    ss -N "$watched" -Htno "sport = :$port or dport = :$port" | grep -q '(on,[^,]*,[1-9]' &&
        kill $request
}

# Once this datagram is in the file, so is all that came before it.
is_written() {
    ip netns exec "$watched" bash -c "echo end-of-request-$port >/dev/udp/127.0.0.1/9"
    grep -q "end-of-request-$port" "$file"
}

ip netns exec "$watched" tcpdump -i any --immediate-mode -s 400 -U -w "$file" 2>"$log" &
recorder=$!
await grep -q listening "$log"

ip netns exec "$client" curl --silent --fail --output /dev/null --local-port "$port" "$@" &
request=$!
await is_settled
wait $request && outcome=ok || outcome=failed
request=

await is_written
kill $recorder
wait $recorder
[ $outcome = ok ] || cat "$file" >"$kept" || exit
rm "$file" "$log"
echo $outcome
