SET ROLE daybook;
ALTER TABLE notes
    ADD folder text NOT NULL DEFAULT 'inbox', ADD due bigint, ADD edits integer NOT NULL DEFAULT 0;
ALTER TABLE files ADD stored bigint NOT NULL DEFAULT floor(extract(epoch FROM now()));
CREATE TABLE migrations (name text PRIMARY KEY, done integer NOT NULL, last integer NOT NULL);
RESET ROLE;
