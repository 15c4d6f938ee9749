CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    submission INTEGER NOT NULL REFERENCES submissions,
    fingerprint TEXT NOT NULL,
    graded_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    status TEXT NOT NULL,
    summary BLOB NOT NULL   -- runs.Summary: all that a grade needs
);

CREATE INDEX runs_by_submission ON runs (submission, fingerprint, id);

CREATE TABLE answers (
    run INTEGER NOT NULL REFERENCES runs,
    question TEXT NOT NULL,
    answer BLOB NOT NULL,   -- runs.Answer: all that grouping needs
    PRIMARY KEY (run, question)
) WITHOUT ROWID;

CREATE TABLE run_details (
    run INTEGER PRIMARY KEY REFERENCES runs,
    questions BLOB NOT NULL,    -- records.QuestionResult by question id
    cells BLOB NOT NULL         -- records.CellResult, each picture replaced by its digest
);

-- Right answers draw the same pictures, so each is kept once.
CREATE TABLE figures (
    digest TEXT PRIMARY KEY,
    output BLOB NOT NULL    -- records.Output
);

CREATE VIEW current_runs AS
SELECT students.assignment, students.id AS student, students.name, students.submission, (
    SELECT max(runs.id) FROM runs
    WHERE runs.submission = students.submission AND runs.fingerprint = assignments.fingerprint
) AS run
FROM students JOIN assignments ON assignments.name = students.assignment;

CREATE TABLE published (
    assignment TEXT NOT NULL REFERENCES assignments,
    stem TEXT NOT NULL,     -- of a student's files
    stamp TEXT NOT NULL,    -- of what they hold, if they exist
    PRIMARY KEY (assignment, stem)
) WITHOUT ROWID;
