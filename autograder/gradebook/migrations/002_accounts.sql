CREATE TABLE accounts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    details BLOB NOT NULL       -- accounts.Account
);

CREATE TABLE personal_keys (
    digest TEXT PRIMARY KEY,    -- SHA-256. The key itself is never stored
    account INTEGER NOT NULL REFERENCES accounts
);

CREATE TABLE ended_sessions (
    id TEXT PRIMARY KEY,        -- so that a copy of its cookie is of no use after a sign-out
    account INTEGER NOT NULL REFERENCES accounts
);

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE course_roster (
    students BLOB NOT NULL,     -- a list of students.Student, as given to `links`
    after INTEGER NOT NULL      -- the last rowid in rosters at that time
);
