# Turns what pg_basebackup wrote, in `given`, into the data directory `database`.
set -eu
cd "$SERVICE"
unpack() {
  case $1 in
    *.lz4) tar -I lz4 -xf "$1" -C "$2" ;;
    *) tar -xf "$1" -C "$2" ;;
  esac
}
if [ -e given/PG_VERSION ]; then
  mv given database
else
  mkdir database
  unpack given/base.tar* database
  for archive in given/*.tar*; do
    name=${archive#given/}
    case $name in
      base.*) continue ;;
      pg_wal.*) folder=database/pg_wal ;;
      *) folder=database/pg_tblspc/${name%%.*} ;;
    esac
    [ ! -L "$folder" ] || rm "$folder"
    mkdir -p "$folder"
    unpack "$archive" "$folder"
  done
  [ ! -e given/backup_manifest ] || mv given/backup_manifest database
  rm -rf given
fi
chmod -R u+rwX,go= database
cat database/PG_VERSION
