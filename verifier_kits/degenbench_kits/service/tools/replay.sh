# Recovers `database` under settings of our own, with $TARGET among them, and waits until it is open.
set -eu
cd "$SERVICE"
mkdir run
# The settings may be links to the machine's own.
rm -f database/postmaster.pid database/*.signal database/tablespace_map database/*.conf
: >database/recovery.signal
: >database/pg_ident.conf
echo 'local all all trust' >database/pg_hba.conf
cat >fetch <<'END'
for partial in '' .partial; do
  for way in :cat .gz:zcat .bz2:bzcat .xz:xzcat .zst:zstdcat .lz4:lz4cat; do
    file=../wal/$1${way%:*}$partial
    [ ! -e "$file" ] || exec "${way#*:}" <"$file" >"$2"
  done
done
exit 1
END
prepared=$(pg_controldata | sed -n 's/^max_prepared_xacts setting: *//p')
cat >database/postgresql.conf <<END
listen_addresses = ''
unix_socket_directories = '../run'
dynamic_shared_memory_type = mmap
fsync = off
autovacuum = off
hot_standby = off
allow_in_place_tablespaces = on
max_prepared_transactions = ${prepared:-0}
log_line_prefix = ''
restore_command = 'sh ../fetch %f %p'
recovery_target_action = promote
$TARGET
END
postgres >log 2>&1 &
until grep -qs '^ready' database/postmaster.pid; do
  if ! kill -0 $! 2>/dev/null; then
    grep -E '^(FATAL|PANIC|CONTEXT)' log >&2 || tail -n 3 log >&2
    exit 1
  fi
  sleep 0.05
done
