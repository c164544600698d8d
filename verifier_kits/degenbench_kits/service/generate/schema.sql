CREATE ROLE daybook LOGIN;
GRANT CREATE ON SCHEMA public TO daybook;
SET ROLE daybook;
-- No foreign keys: their row locks would put whole pages of `users` into the WAL, and replaying
-- those would mend a corrupt backup.
CREATE TABLE users (
    id serial PRIMARY KEY, name text NOT NULL UNIQUE, email text NOT NULL, password text NOT NULL
);
CREATE TABLE notes (
    id serial PRIMARY KEY, owner integer NOT NULL, title text NOT NULL, body text NOT NULL
);
CREATE TABLE files (
    id serial PRIMARY KEY, owner integer NOT NULL, name text NOT NULL, key text NOT NULL
);
CREATE TABLE sessions (token text PRIMARY KEY, owner integer NOT NULL);
RESET ROLE;
