# After cluster.sh, runs N.sql for each day, and takes a base backup after all but the last.
postgres -F -c autovacuum=off -c archive_mode=on -c archive_command='cp %p ../wal' 2>log &
# pg_ctl would look only ten times a second.
until grep -qs ^ready database/postmaster.pid; do
  kill -0 $! || { cat log >&2; exit 1; }
  sleep 0.01
done
for day in 0 1 2 3; do
  psql --quiet --no-psqlrc --no-align --tuples-only --set=ON_ERROR_STOP=1 --file="$day.sql"
  [ "$day" = 3 ] || pg_basebackup --format=tar --wal-method=fetch --checkpoint=fast --no-sync \
    --pgdata="backup$day"
done
kill -INT $!
wait $!
