CREATE TABLE lti_platforms (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    issuer TEXT NOT NULL,
    client_id TEXT NOT NULL,
    details BLOB NOT NULL,  -- lti_platforms.Platform
    UNIQUE (issuer, client_id)
);

-- The activities of the linked LMS course that lead here.
CREATE TABLE lti_links (
    platform INTEGER NOT NULL REFERENCES lti_platforms ON DELETE CASCADE,
    resource_link TEXT NOT NULL,
    details BLOB NOT NULL,  -- lti_platforms.Link
    PRIMARY KEY (platform, resource_link)
);

-- What may be used only once, and has been: a launch's nonce, or an address for registering.
CREATE TABLE lti_used (
    value TEXT PRIMARY KEY,
    expires REAL NOT NULL   -- seconds since 1970. From then on it is refused for its age
) WITHOUT ROWID;

CREATE INDEX lti_used_by_age ON lti_used (expires);
