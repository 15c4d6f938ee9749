-- What staff have decided, as it now stands. `changes` holds who decided it, when and why.
CREATE TABLE decisions (
    assignment TEXT NOT NULL REFERENCES assignments,
    kind TEXT NOT NULL,     -- decisions.Kind
    student TEXT NOT NULL,  -- empty for the whole class
    value TEXT NOT NULL,
    PRIMARY KEY (assignment, kind, student)
) WITHOUT ROWID;

CREATE TRIGGER decision_made AFTER INSERT ON decisions BEGIN
    DELETE FROM class_rows WHERE assignment = new.assignment AND student = new.student; END;

CREATE TRIGGER decision_dropped AFTER DELETE ON decisions BEGIN
    DELETE FROM class_rows WHERE assignment = old.assignment AND student = old.student; END;

CREATE TABLE regrade_requests (
    id INTEGER PRIMARY KEY,
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    asked_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    answer TEXT NOT NULL DEFAULT '',    -- empty while the request is open
    answered_by TEXT NOT NULL DEFAULT '',
    answered_at TEXT NOT NULL DEFAULT ''
);

CREATE INDEX regrade_requests_by_student ON regrade_requests (assignment, student);
