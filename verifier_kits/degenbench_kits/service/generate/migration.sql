-- Changes the notes' due times from the office's time to UTC, in batches, while the service runs.
-- Clients send UTC from the moment at which this first starts. Run it with psql.
INSERT INTO migrations SELECT 'due_in_utc', 0, max(id) FROM notes ON CONFLICT DO NOTHING;

DO $$
BEGIN
    WHILE (SELECT done < last FROM migrations) LOOP
        UPDATE notes SET due = due - (@offset@) FROM migrations
        WHERE id > done AND id <= least(done + @batch@, last);
        UPDATE migrations SET done = least(done + @batch@, last);
        COMMIT;
    END LOOP;
END $$;
