# After cluster.sh: the steps of which an incident's script is made. A server is known by a number,
# which gives its folder and its port. All of them archive to one folder.
mv database server0
export PGDATABASE=postgres
sql() { psql --quiet --no-psqlrc --no-align --tuples-only --set=ON_ERROR_STOP=1 "$@"; }

# start SERVER. A copy ends its recovery on the next timeline that the archive does not have.
start() {
  before=$(ls wal | grep -c history || true)
  postgres -F -D "server$1" -p "600$1" -c autovacuum=off -c archive_mode=on \
    -c archive_command='cp %p ../wal' -c hot_standby=off -c recovery_target_timeline=current \
    -c restore_command='case %f in *.history) cp ../wal/%f %p ;; *) false ;; esac' \
    2>"log$1" 3>&- &
  eval "process$1=$!"
  until grep -qs ^ready "server$1/postmaster.pid" &&
    { [ "$1" = 0 ] || [ "$(find wal -name '*.history' -size +0 | wc -l)" -gt "$before" ]; }; do
    kill -0 $! || { cat "log$1" >&2; exit 1; }
    sleep 0.01
  done
}

# stop SERVER
stop() {
  eval "kill -INT \$process$1; wait \$process$1"
}

# run SERVER BATCH
run() {
  sql --port="600$1" --file="$2.sql"
}

# copy SERVER NEW. The server is idle, so this is what a standby would have at this moment.
copy() {
  mkdir -m 700 "server$2"
  tar -C "server$1" --exclude=postmaster.pid --exclude='archive_status/*' -cf - . |
    tar -C "server$2" -xf -
  : >"server$2/recovery.signal"
}

# back_up SERVER NUMBER
back_up() {
  pg_basebackup --port="600$1" --format=tar --wal-method=fetch --checkpoint=fast --no-sync \
    --pgdata="backup$2"
}

# hold SERVER. Until `release`, an open snapshot keeps the old versions of rows from being pruned.
hold() {
  rm -f holder held
  mkfifo holder
  sql --port="600$1" <holder >held &
  holder=$!
  exec 3>holder
  echo "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1;" >&3
  until [ -s held ]; do
    kill -0 $holder
    sleep 0.01
  done
}

release() {
  echo "COMMIT;" >&3
  exec 3>&-
  wait $holder
}

