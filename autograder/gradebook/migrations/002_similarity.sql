-- None of these bears on a grade.
CREATE TABLE starters (
    assignment TEXT PRIMARY KEY REFERENCES assignments,
    cells BLOB NOT NULL     -- records.Cell: what was handed out
);

CREATE TABLE earlier_terms (
    id INTEGER PRIMARY KEY AUTOINCREMENT,   -- new whenever the term is read again
    assignment TEXT NOT NULL REFERENCES assignments,
    place TEXT NOT NULL,    -- the folder or zip that it was read from
    label TEXT NOT NULL,
    UNIQUE (assignment, label)
);

CREATE TABLE earlier_work (
    id INTEGER PRIMARY KEY,
    term INTEGER NOT NULL REFERENCES earlier_terms ON DELETE CASCADE,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    cells BLOB NOT NULL     -- records.Cell, without pictures
);

CREATE INDEX earlier_work_by_term ON earlier_work (term, owner, name);

CREATE TABLE comparisons (
    assignment TEXT PRIMARY KEY REFERENCES assignments,
    listing BLOB NOT NULL   -- comparisons.Comparison
);

CREATE TABLE compared_work (
    assignment TEXT NOT NULL REFERENCES assignments,
    id TEXT NOT NULL,
    work BLOB NOT NULL,     -- similarity.records.Work, as it was when it was compared
    PRIMARY KEY (assignment, id)
);
