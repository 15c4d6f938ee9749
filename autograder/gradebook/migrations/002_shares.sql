-- Who marks what. It leads each TA through the groups, and bears on no grade.
CREATE TABLE shares (
    assignment TEXT PRIMARY KEY REFERENCES assignments,
    plan BLOB NOT NULL  -- shares.Plan
);
