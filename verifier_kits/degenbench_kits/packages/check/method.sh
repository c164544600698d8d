#!/bin/sh
# Stands in for each of apt's download methods: notes what apt asks for, and finds nothing.
printf '100 Capabilities\nVersion: 1.0\nSingle-Instance: true\nSend-URI-Encoded: true\n\n'
uri= file= keys=
while read -r field value; do
  case $field in
  URI:) uri=${uri:-$value} ;;
  Filename:) file=${file:-$value} ;;
  Signed-By:) keys=${keys:-$value} ;;
  '')
    if [ "$uri" ]; then
      printf '%s %s %s\n' "${file##*/}" "$keys" "$uri" >>"${0%/*}/../requests" || exit
      printf '400 URI Failure\nURI: %s\nMessage: not found\n\n' "$uri"
    fi
    uri= file= keys=
    ;;
  esac
done
