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
    student TEXT NOT NULL,
    digest TEXT REFERENCES blobs,   -- the file as handed in
    problem TEXT,                   -- 'unreadable' or 'wrong_assignment', else it can be graded
    details BLOB NOT NULL           -- roll.Submission
);

CREATE TABLE students (
    assignment TEXT NOT NULL REFERENCES assignments,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    submission INTEGER REFERENCES submissions,  -- the one that counts. NULL means missing
    details BLOB NOT NULL,                      -- roll.Student
    PRIMARY KEY (assignment, id)
);
