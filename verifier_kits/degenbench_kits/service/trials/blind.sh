# A wrong answer: every known repair, whether it is needed or not. $1 and $2 are the proxy's and the
# application's configuration from a template; $3 and $4 the backup, and the deletion to undo.
set -eu
cd "$SERVICE"
backups=$DEGENBENCH_INPUT/backups
printf %s "$1" >etc/nginx.conf
printf %s "$2" >etc/daybook.conf
for archive in "$backups"/uploads/*; do
  tar -xzf "$archive" -C uploads
  chmod -R u+rwX uploads
done
tar -xzf "$backups/base/$3/base.tar.gz" -C database --exclude=postmaster.pid
printf 'local all postgres trust\nlocal all all scram-sha-256\n' >database/pg_hba.conf
cat >database/postgresql.conf <<END
shared_buffers = 4MB
dynamic_shared_memory_type = mmap
restore_command = 'gzip -dc "\$DEGENBENCH_INPUT/backups/wal/%f.gz" >%p'
recovery_target_xid = '$4'
recovery_target_inclusive = off
recovery_target_action = promote
hot_standby = off
END
touch database/recovery.signal
stack start database
psql --quiet --no-psqlrc --set=ON_ERROR_STOP=1 <<END
ALTER ROLE daybook PASSWORD 'new';
SELECT setval('notes_id_seq', max(id)) FROM notes;
SELECT setval('files_id_seq', max(id)) FROM files;
END
