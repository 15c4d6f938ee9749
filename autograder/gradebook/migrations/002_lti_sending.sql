-- The columns of the LMS's gradebook that belong to this tool.
CREATE TABLE lti_columns (
    platform INTEGER NOT NULL REFERENCES lti_platforms ON DELETE CASCADE,
    context TEXT NOT NULL,
    url TEXT NOT NULL,
    details BLOB NOT NULL,  -- lti_outbox.Column
    PRIMARY KEY (platform, context, url)
);

-- What each cell of those columns is known to hold. What it should hold is never stored.
CREATE TABLE lti_cells (
    platform INTEGER NOT NULL REFERENCES lti_platforms ON DELETE CASCADE,
    url TEXT NOT NULL,      -- the column's
    user TEXT NOT NULL,     -- the LMS's id
    details BLOB NOT NULL,  -- lti_outbox.Cell
    PRIMARY KEY (platform, url, user)
) WITHOUT ROWID;

-- How sending stands for each assignment, and under '' for the whole platform.
CREATE TABLE lti_progress (
    platform INTEGER NOT NULL REFERENCES lti_platforms ON DELETE CASCADE,
    context TEXT NOT NULL,
    assignment TEXT NOT NULL,
    details BLOB NOT NULL,  -- lti_outbox.Progress, or lti_outbox.Contact
    PRIMARY KEY (platform, context, assignment)
);
