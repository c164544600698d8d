COPY test.sh /tests/test.sh
