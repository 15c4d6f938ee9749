-- From here on `fingerprint` covers only the checks, data and config, and `tools` the rest.
-- Format 1 had one digest for both: an empty `tools` marks it.
ALTER TABLE assignments ADD COLUMN tools TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN tools TEXT NOT NULL DEFAULT '';

-- The last --cell-timeout, and the config's value at that time.
CREATE TABLE cell_timeouts (
    assignment TEXT PRIMARY KEY REFERENCES assignments,
    seconds REAL NOT NULL,
    configured REAL NOT NULL
);

-- What review shows. While a regrade is under way, that is the run before it.
CREATE VIEW shown_runs AS
SELECT assignment, student, name, coalesce(
    (SELECT id FROM runs WHERE id = current_runs.run AND status = 'graded'),
    (SELECT max(id) FROM runs WHERE submission = current_runs.submission AND status = 'graded')
) AS run
FROM current_runs JOIN (SELECT id FROM submissions WHERE problem IS NULL) ON id = submission;

CREATE TABLE settlements (
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,
    doubt TEXT NOT NULL,    -- the key of a reason why the grade was not final
    verdict TEXT NOT NULL,  -- settlements.Verdict
    PRIMARY KEY (assignment, student, doubt)
) WITHOUT ROWID;

CREATE TABLE sent (
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,
    total REAL NOT NULL,
    possible REAL NOT NULL,
    floor REAL NOT NULL,    -- the total, or less where staff have since marked it down
    PRIMARY KEY (assignment, student)
) WITHOUT ROWID;

-- Written questions that an otter zip does not know, but its notebooks hold.
CREATE TABLE found_questions (
    assignment TEXT NOT NULL REFERENCES assignments,
    id TEXT NOT NULL,
    prompt TEXT NOT NULL,
    only_in TEXT,           -- the one student whose notebook has it. NULL if it is the class's
    points REAL,            -- NULL until staff give them
    UNIQUE (assignment, id)
);

CREATE TABLE last_scores (
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,
    score BLOB NOT NULL,    -- score_log.Score
    PRIMARY KEY (assignment, student)
) WITHOUT ROWID;

CREATE TABLE score_log (
    id INTEGER PRIMARY KEY,
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,
    made_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    old BLOB NOT NULL,
    new BLOB NOT NULL
);

CREATE INDEX score_log_by_assignment ON score_log (assignment);

CREATE TABLE notices (
    assignment TEXT PRIMARY KEY REFERENCES assignments,
    texts BLOB NOT NULL     -- what the last `grade` had to say to staff
);

-- A roster that was given with another assignment, without what it said of that one alone.
ALTER TABLE rosters ADD COLUMN inherited INTEGER NOT NULL DEFAULT 0;

ALTER TABLE changes ADD COLUMN group_title TEXT NOT NULL DEFAULT '';
ALTER TABLE changes ADD COLUMN is_undo INTEGER NOT NULL DEFAULT 0;

WITH RECURSIVE chain (id, is_undo) AS (
    SELECT id, 0 FROM changes WHERE undoes IS NULL
    UNION ALL SELECT changes.id, NOT chain.is_undo FROM changes JOIN chain ON undoes = chain.id
)
UPDATE changes SET is_undo = 1 WHERE id IN (SELECT id FROM chain WHERE is_undo);
