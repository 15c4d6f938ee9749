-- The questions that staff have voided, or whose points they have given to everyone.
CREATE TABLE rulings (
    assignment TEXT NOT NULL REFERENCES assignments,
    question TEXT NOT NULL,
    ruling TEXT NOT NULL,   -- records.Ruling
    PRIMARY KEY (assignment, question)
) WITHOUT ROWID;

CREATE TRIGGER ruling_made AFTER INSERT ON rulings BEGIN
    DELETE FROM class_rows WHERE assignment = new.assignment; END;

CREATE TRIGGER ruling_dropped AFTER DELETE ON rulings BEGIN
    DELETE FROM class_rows WHERE assignment = old.assignment; END;
