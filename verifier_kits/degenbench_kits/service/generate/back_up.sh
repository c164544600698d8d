# Runs the service's history: N.sql for each day, and a base backup after all but the last.
# $TUNING and $BARRED are the administrators' own lines in two of the database's files.
set -eu
cd "$SERVICE"
mkdir run wal
initdb --no-sync --no-locale --encoding=UTF8 --wal-segsize=1 --auth=trust --username=postgres \
  database >/dev/null
# From version 18 on, page checksums are the default, and would catch the corruption for the solver.
pg_checksums --disable --no-sync database >/dev/null 2>&1 || true
cat >database/postgresql.conf <<END
listen_addresses = ''
unix_socket_directories = '../run'
max_connections = 20
shared_buffers = 4MB
dynamic_shared_memory_type = mmap
min_wal_size = 2MB
max_wal_size = 32MB
wal_recycle = off
$TUNING
END
cat >database/pg_hba.conf <<END
local all         postgres trust
local replication postgres trust
$BARRED
local all         all      scram-sha-256
END
pg_ctl start --silent --timeout=300 --log=log \
  --options="-F -c autovacuum=off -c archive_mode=on -c archive_command='gzip -1 <%p >../wal/%f.gz'"
for day in 0 1 2 3; do
  psql --quiet --no-psqlrc --no-align --tuples-only --set=ON_ERROR_STOP=1 --file="$day.sql"
  [ "$day" = 3 ] || pg_basebackup --format=tar --wal-method=fetch --checkpoint=fast --no-sync \
    --pgdata="backup$day"
done
pg_ctl stop --silent --timeout=300
