-- The slip days that each student's files show. They follow from other assignments too, so the
-- triggers of class_rows cannot tell when they have moved. No score is made from this table.
CREATE TABLE published_slip_days (
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,
    slip BLOB NOT NULL,     -- term.Slip
    PRIMARY KEY (assignment, student)
) WITHOUT ROWID;

-- So that a process reads a whole class again only when it has changed. `members` is drawn anew
-- with any student's record, and `lateness` with all else that slip days are worked out from.
-- A count would come round again after a rollback, or in a restored backup.
CREATE TABLE class_stamps AS
    SELECT name AS assignment, random() AS members, random() AS lateness FROM assignments;

CREATE TRIGGER class_made AFTER INSERT ON assignments BEGIN
    INSERT INTO class_stamps VALUES (new.name, random(), random()); END;

CREATE TRIGGER class_joined AFTER INSERT ON students BEGIN
    UPDATE class_stamps SET members = random() WHERE assignment = new.assignment; END;

CREATE TRIGGER class_changed AFTER UPDATE ON students BEGIN
    UPDATE class_stamps SET members = random() WHERE assignment = new.assignment; END;

CREATE TRIGGER class_left AFTER DELETE ON students BEGIN
    UPDATE class_stamps SET members = random() WHERE assignment = old.assignment; END;

CREATE TRIGGER lateness_amended AFTER UPDATE OF details ON submissions BEGIN
    UPDATE class_stamps SET lateness = random() WHERE assignment = new.assignment; END;

CREATE TRIGGER lateness_decided AFTER INSERT ON decisions BEGIN
    UPDATE class_stamps SET lateness = random() WHERE assignment = new.assignment; END;

CREATE TRIGGER lateness_undecided AFTER DELETE ON decisions BEGIN
    UPDATE class_stamps SET lateness = random() WHERE assignment = old.assignment; END;

CREATE TRIGGER lateness_configured AFTER UPDATE ON assignments WHEN old.spec IS NOT new.spec BEGIN
    UPDATE class_stamps SET lateness = random() WHERE assignment = new.name; END;
