# Turns what pg_basebackup wrote, in `given`, into the data directory `database`.
set -eu
cd "$SERVICE"
if [ -e given/PG_VERSION ]; then
  mv given database
else
  mkdir database
  tar -xf given/base.tar* -C database
  for archive in given/*.tar*; do
    name=${archive#given/}
    case $name in
      base.*) continue ;;
      pg_wal.*) folder=database/pg_wal ;;
      *) folder=database/pg_tblspc/${name%%.*} ;;
    esac
    [ ! -L "$folder" ] || rm "$folder"
    mkdir -p "$folder"
    tar -xf "$archive" -C "$folder"
  done
  [ ! -e given/backup_manifest ] || mv given/backup_manifest database
  rm -rf given
fi
chmod -R u+rwX,go= database
cat database/PG_VERSION
