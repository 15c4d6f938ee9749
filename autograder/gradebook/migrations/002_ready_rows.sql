-- Each student's part of grades.csv and index.html, so that a change to one student scores only
-- that one. The triggers delete a row when anything that it was made from changes, so a row that
-- exists is current, whoever wrote and wherever they were killed.
-- A semicolon at the end of a line ends a statement, so none may stand there inside a trigger.
CREATE TABLE class_rows (
    digest INTEGER PRIMARY KEY,  -- of the assignment and the row, so a process reads each once
    assignment TEXT NOT NULL REFERENCES assignments,
    student TEXT NOT NULL,
    brief BLOB NOT NULL,  -- published.Brief
    row BLOB NOT NULL,  -- published.ClassRow
    UNIQUE (assignment, student)
);

CREATE INDEX students_by_submission ON students (submission, assignment, id);

CREATE TRIGGER student_changed AFTER UPDATE ON students BEGIN
    DELETE FROM class_rows WHERE assignment = old.assignment AND student = old.id; END;

CREATE TRIGGER student_withdrawn AFTER DELETE ON students BEGIN
    DELETE FROM class_rows WHERE assignment = old.assignment AND student = old.id; END;

CREATE TRIGGER submission_amended AFTER UPDATE OF details ON submissions BEGIN
    DELETE FROM class_rows WHERE (assignment, student) IN
        (SELECT assignment, id FROM students WHERE submission = new.id); END;

CREATE TRIGGER run_saved AFTER INSERT ON runs BEGIN
    DELETE FROM class_rows WHERE (assignment, student) IN
        (SELECT assignment, id FROM students WHERE submission = new.submission); END;

CREATE TRIGGER run_changed AFTER UPDATE ON runs BEGIN
    DELETE FROM class_rows WHERE (assignment, student) IN
        (SELECT assignment, id FROM students WHERE submission = new.submission); END;

CREATE TRIGGER marks_saved AFTER INSERT ON marks BEGIN
    DELETE FROM class_rows WHERE assignment = new.assignment AND student = new.student; END;

CREATE TRIGGER doubt_settled AFTER INSERT ON settlements BEGIN
    DELETE FROM class_rows WHERE assignment = new.assignment AND student = new.student; END;

CREATE TRIGGER total_sent AFTER INSERT ON sent BEGIN
    DELETE FROM class_rows WHERE assignment = new.assignment AND student = new.student; END;

CREATE TRIGGER total_forgotten AFTER DELETE ON sent BEGIN
    DELETE FROM class_rows WHERE assignment = old.assignment AND student = old.student; END;

CREATE TRIGGER assignment_changed AFTER UPDATE ON assignments
WHEN (old.spec, old.fingerprint) IS NOT (new.spec, new.fingerprint) BEGIN
    DELETE FROM class_rows WHERE assignment = new.name; END;

-- No mark has items until its rubric is stored, so storing one for the first time changes no row.
CREATE TRIGGER rubric_changed AFTER UPDATE ON rubrics WHEN old.items IS NOT new.items BEGIN
    DELETE FROM class_rows WHERE assignment = new.assignment; END;

CREATE TRIGGER question_found AFTER INSERT ON found_questions BEGIN
    DELETE FROM class_rows WHERE assignment = new.assignment; END;

CREATE TRIGGER found_question_changed AFTER UPDATE ON found_questions
WHEN (old.prompt, old.only_in, old.points) IS NOT (new.prompt, new.only_in, new.points) BEGIN
    DELETE FROM class_rows WHERE assignment = new.assignment; END;
