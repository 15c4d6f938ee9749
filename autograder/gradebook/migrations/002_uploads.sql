-- Each upload that had a receipt. Until it is here, it is in the spool.
CREATE TABLE uploads (
    id TEXT PRIMARY KEY,
    account INTEGER NOT NULL,
    assignment TEXT NOT NULL,
    arrived REAL NOT NULL,  -- seconds since 1970
    submission INTEGER REFERENCES submissions,  -- NULL until it is taken into the class
    status TEXT,            -- of its public run. NULL while it is queued
    details BLOB NOT NULL   -- upload.Upload
);

CREATE INDEX uploads_by_account ON uploads (assignment, account, submission);

CREATE INDEX unfinished_uploads ON uploads (arrived) WHERE status IS NULL OR status = 'held';
