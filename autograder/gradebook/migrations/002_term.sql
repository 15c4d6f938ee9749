-- The slip days that each student's files show. They follow from other assignments too, so the
-- triggers of class_rows cannot tell when they have moved. No score is made from this table.
CREATE TABLE published_slip_days (
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,
    slip BLOB NOT NULL,     -- term.Slip
    PRIMARY KEY (assignment, student)
) WITHOUT ROWID;
