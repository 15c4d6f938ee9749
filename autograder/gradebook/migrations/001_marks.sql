-- Marks belong to the student and not to a run, so that they outlive a regrade.
CREATE TABLE marks (
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,
    marks BLOB NOT NULL,    -- marks.Mark by question id
    PRIMARY KEY (assignment, student)
);

CREATE TABLE rubrics (
    assignment TEXT NOT NULL REFERENCES assignments,
    question TEXT NOT NULL,
    items BLOB NOT NULL,    -- records.RubricItem, in order
    PRIMARY KEY (assignment, question)
);

CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    assignment TEXT NOT NULL REFERENCES assignments,
    question TEXT NOT NULL,
    author TEXT NOT NULL,
    made_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    reason TEXT NOT NULL,
    summary TEXT NOT NULL,
    students INTEGER NOT NULL,
    undoes INTEGER UNIQUE REFERENCES changes,
    edit BLOB NOT NULL      -- changes.Edit
);

CREATE INDEX changes_by_assignment ON changes (assignment, id);
