CREATE TABLE assignments (
    name TEXT PRIMARY KEY,
    spec BLOB NOT NULL,         -- records.Assignment
    fingerprint TEXT NOT NULL   -- of the checks, data, config and library versions
);

CREATE TABLE blobs (
    digest TEXT PRIMARY KEY,
    content BLOB NOT NULL
);

CREATE TABLE submissions (
    id INTEGER PRIMARY KEY,
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,          -- the id that it was handed in under
    work TEXT NOT NULL,             -- equal for the same notebook with the same files beside it
    digest TEXT REFERENCES blobs,   -- the file as handed in
    problem TEXT,                   -- 'unreadable' or 'wrong_assignment', else it can be graded
    details BLOB NOT NULL,          -- roll.Submission
    UNIQUE (assignment, student, work)
);

CREATE TABLE students (
    assignment TEXT NOT NULL REFERENCES assignments,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    submission INTEGER REFERENCES submissions,  -- the one that counts. NULL means missing
    details BLOB NOT NULL,                      -- roll.Student
    PRIMARY KEY (assignment, id)
);

CREATE TABLE rosters (
    assignment TEXT PRIMARY KEY REFERENCES assignments,
    students BLOB NOT NULL      -- a list of roll.Student
);

CREATE TABLE strays (
    assignment TEXT NOT NULL REFERENCES assignments,
    origin TEXT NOT NULL,       -- the file or folder that was given to `grade`
    path TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (assignment, origin, path)
);
