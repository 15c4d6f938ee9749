-- The slip days that each student's files show. They follow from other assignments too, so the
-- triggers of class_rows cannot tell when they have moved. No score is made from this table.
CREATE TABLE published_slip_days (
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,
    slip BLOB NOT NULL,     -- term.Slip
    PRIMARY KEY (assignment, student)
) WITHOUT ROWID;

-- One row. It is drawn anew when any class changes, so that a process reads who is who only then.
-- A count would come round again after a rollback, or in a restored backup.
CREATE TABLE classes_stamp AS SELECT random() AS stamp;

CREATE TRIGGER class_joined AFTER INSERT ON students BEGIN
    UPDATE classes_stamp SET stamp = random(); END;

CREATE TRIGGER class_changed AFTER UPDATE ON students BEGIN
    UPDATE classes_stamp SET stamp = random(); END;

CREATE TRIGGER class_left AFTER DELETE ON students BEGIN
    UPDATE classes_stamp SET stamp = random(); END;
