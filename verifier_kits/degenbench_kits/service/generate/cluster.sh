# Sets up the service's database, for a history that follows.
# $TUNING and $BARRED are the administrators' own lines in two of the database's files.
# It starts from the empty cluster in cluster.tar, which it makes if there is none.
set -eu
cd "$SERVICE"
mkdir run wal
if [ -e cluster.tar ]; then
  tar -xf cluster.tar
else
  initdb --no-sync --no-locale --encoding=UTF8 --wal-segsize=1 --auth=trust --username=postgres \
    database >/dev/null
  # From version 18 on, page checksums are the default, and would catch the corruption for a solver.
  pg_checksums --disable --no-sync database >/dev/null 2>&1 || true
  # Every check would have to copy the templates, which are two thirds of a new cluster, and the
  # catalogs' free space and visibility maps, which PostgreSQL makes again when it needs them.
  postgres --single -F -c exit_on_error=on -c shared_buffers=4MB -c min_wal_size=2MB \
    -c wal_recycle=off postgres >/dev/null <<END
ALTER DATABASE template0 IS_TEMPLATE false
ALTER DATABASE template1 IS_TEMPLATE false
DROP DATABASE template0
DROP DATABASE template1
END
  find database -name '*_fsm' -delete -o -name '*_vm' -delete
  tar -cf cluster.tar database
fi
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
