# Usage: record.sh CLIENT WATCHED FILE LOCAL_PORT CURL_ARGUMENT...
# Makes a request from CLIENT under a capture on WATCHED, and prints "ok" or "failed". Only a
# failure keeps its FILE. Every wait is for an event, so that a busy machine changes nothing.
client=$1 watched=$2 file=$DEGENBENCH_OUTPUT/$3 port=$4
shift 4
log=$(mktemp)
ip netns exec "$watched" tcpdump -i any --immediate-mode -s 400 -U -w "$file" 2>"$log" &
recorder=$!
until grep -q listening "$log"; do
    kill -0 $recorder || { cat "$log" >&2; exit 1; }
    sleep 0.03
done

ip netns exec "$client" curl --silent --fail --output /dev/null --local-port "$port" "$@" &
request=$!
# The timer of a socket counts its retransmissions.
while sleep 0.1 && kill -0 $request 2>/dev/null; do
    if ss -N "$watched" -Htno "sport = :$port or dport = :$port" | grep -q '(on,[^,]*,[1-9]'; then
        kill $request
        break
    fi
done
wait $request && outcome=ok || outcome=failed

# Once this datagram is in the file, so is all that came before it.
marker=end-of-request-$port
ip netns exec "$watched" bash -c "echo $marker >/dev/udp/127.0.0.1/9"
until grep -q "$marker" "$file"; do
    kill -0 $recorder || exit 1
    sleep 0.03
done
kill $recorder
wait $recorder
[ $outcome = failed ] || rm "$file"
echo $outcome
