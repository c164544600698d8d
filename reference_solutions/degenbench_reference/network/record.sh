# Usage: bash record.sh CLIENT WATCHED FILE LOCAL_PORT CURL_ARGUMENT...
# Makes a request from CLIENT under a capture on WATCHED, and prints "ok" or "failed". Only a
# failure keeps its FILE. Waits are counted, so that a pause of the machine uses none up.
client=$1 watched=$2 kept=$DEGENBENCH_OUTPUT/$3 port=$4
shift 4
# In memory until it is whole: tcpdump says nothing when a disk is full.
file=$(mktemp) || exit

give_up() {
    echo "tcpdump has stopped, or has no space left: $said" >&2
    kill $recorder $request 2>/dev/null
    exit 1
}

# Whether the process behind a descriptor still runs, and stays silent, for so many seconds.
is_silent() {
    read -r -u "$1" -t "$2"
    (($? > 128))
}

exec {log}< <(exec ip netns exec "$watched" \
    tcpdump -i any --immediate-mode -s 400 -U -w "$file" 2>&1)
recorder=$!
until [[ $said == *listening* ]]; do
    read -r -u $log line || give_up
    said+="$line "
done

exec {reply}< <(exec ip netns exec "$client" \
    curl --silent --fail --output /dev/null --local-port "$port" "$@")
request=$!
# The timer of a socket counts its retransmissions, of which the first takes 0.2 seconds or more.
resent='\(on,[^,]*,[1-9]' tries=0
while is_silent $reply 0.26; do
    sockets=$(ss -N "$watched" -Htno "sport = :$port or dport = :$port")
    if [[ $sockets =~ $resent ]] || ((++tries > 240)); then kill $request; fi
done
wait $request && outcome=ok || outcome=failed
request= tries=0

if [ $outcome = failed ]; then
    # Once this datagram is in the file, so is all that came before it.
    until
        ip netns exec "$watched" bash -c "echo end-of-request-$port >/dev/udp/127.0.0.1/9"
        grep -q "end-of-request-$port" "$file"
    do
        is_silent $log 0.03 && ((++tries < 2000 && $(stat -fc %a "$file"))) || give_up
    done
fi
kill $recorder
while read -r -u $log; do :; done
[ $outcome = ok ] || cat "$file" >"$kept" || exit
rm "$file"
echo $outcome
