-- Who has left the course. It follows from staff's decisions and the LMS's roster: see intake/drops.py.
ALTER TABLE students ADD COLUMN dropped INTEGER NOT NULL DEFAULT 0;

DROP VIEW current_runs;

CREATE VIEW current_runs AS
SELECT students.assignment, students.id AS student, students.name, students.submission, (
    SELECT max(runs.id) FROM runs
    WHERE runs.submission = students.submission AND runs.fingerprint = assignments.fingerprint
) AS run
FROM students JOIN assignments ON assignments.name = students.assignment WHERE NOT dropped;
