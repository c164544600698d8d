# The second solver. Its parameters are in the environment: see solver.py.
set -eu
cd "$SERVICE"
backups=$DEGENBENCH_INPUT/backups
printf %s "$PROXY" >etc/nginx.conf
printf %s "$APPLICATION" >etc/daybook.conf
for archive in "$backups"/uploads/*; do
  tar -xzf "$archive" -C uploads --no-overwrite-dir
done
# Each line names an archive, and the uploads to take from it.
printf %s "$VERSIONS" | while read -r archive members; do
  tar -xzf "$backups/uploads/$archive" -C uploads $members
done
tar -xzf "$backups/base/$BACKUP/base.tar.gz" -C database --exclude=postmaster.pid
if [ -n "$REPLAYS" ]; then
  touch database/recovery.signal
  cat >>database/postgresql.conf <<END
restore_command = 'gzip -dc "\$DEGENBENCH_INPUT/backups/wal/%f.gz" >%p'
recovery_target_xid = '$STOP_BEFORE'
recovery_target_inclusive = off
recovery_target_action = promote
hot_standby = off
END
fi
stack start database
psql --quiet --no-psqlrc --set=ON_ERROR_STOP=1 --command="$MERGE" --command="$REPAIRS"
eval "$AFTERWARDS"
