-- Which fix puts right an answer of which group. In this order, equal links stand together.
CREATE TABLE fix_links (
    assignment TEXT NOT NULL REFERENCES assignments,
    question TEXT NOT NULL,
    link BLOB NOT NULL,  -- fix_links.Link
    run INTEGER NOT NULL REFERENCES runs,
    PRIMARY KEY (assignment, question, link, run)
) WITHOUT ROWID;

CREATE TABLE class_row_joins (
    assignment TEXT PRIMARY KEY REFERENCES assignments,
    digest INTEGER NOT NULL  -- of the design and the joined groups that class_rows were made with
);
