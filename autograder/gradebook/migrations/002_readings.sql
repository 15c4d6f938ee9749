-- The first time that a student opened the released results of each piece of work.
CREATE TABLE readings (
    submission INTEGER PRIMARY KEY REFERENCES submissions,
    at REAL NOT NULL,        -- seconds since 1970
    newest INTEGER NOT NULL  -- the last id in submissions then, for work that bears no time
);
