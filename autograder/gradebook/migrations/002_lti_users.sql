-- By issuer and not by registration, so that an LMS that is registered anew brings the same people.
CREATE TABLE lti_users (
    issuer TEXT NOT NULL,
    user_id TEXT NOT NULL,
    account INTEGER NOT NULL REFERENCES accounts,
    details BLOB NOT NULL,  -- lti_users.LtiUser
    PRIMARY KEY (issuer, user_id),
    UNIQUE (issuer, account)
);
