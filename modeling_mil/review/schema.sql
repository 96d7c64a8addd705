-- Users' strings are stored as JSON, which keeps what SQLite's text can't, such as half an emoji.
CREATE TABLE conversations (
    number INTEGER PRIMARY KEY,
    key TEXT UNIQUE,        -- bag_key, and a count if one export has it twice
    bag_key TEXT NOT NULL,  -- its id, or its first message's key if that id is only a position
    id TEXT NOT NULL,
    score REAL NOT NULL,
    is_open INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX by_score ON conversations (score);
CREATE INDEX by_state ON conversations (is_open, score);

CREATE TABLE messages (
    number INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL,
    key TEXT NOT NULL,
    record TEXT,            -- null once erased, and so is the author
    author TEXT,
    categories TEXT NOT NULL,
    flagged INTEGER NOT NULL,
    marked INTEGER NOT NULL,
    added_at REAL NOT NULL,
    decision INTEGER,       -- the entry of the log that stands, and its label
    label INTEGER,
    UNIQUE (conversation, key)
);
CREATE INDEX by_author ON messages (author) WHERE author NOT NULL;
CREATE INDEX by_age ON messages (added_at) WHERE record NOT NULL;

CREATE TABLE log (
    number INTEGER PRIMARY KEY,
    token TEXT UNIQUE NOT NULL,  -- the page's, so that a save that is tried again counts once
    message INTEGER NOT NULL,
    label INTEGER,               -- null for an undo
    previous INTEGER,            -- the entry that stood before
    reviewer TEXT NOT NULL,
    at TEXT NOT NULL
);
CREATE TRIGGER log_is_not_changed BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, 'the log only grows'); END;
CREATE TRIGGER log_is_not_cut BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'the log only grows'); END;

CREATE TABLE claims (reviewer TEXT PRIMARY KEY, conversation INTEGER UNIQUE NOT NULL, until REAL NOT NULL);
CREATE TABLE sign_ins (digest TEXT PRIMARY KEY, reviewer TEXT NOT NULL, until REAL NOT NULL);
CREATE TABLE failed_tries (client TEXT NOT NULL, until REAL NOT NULL);

-- Kept by triggers, so that nothing has to count a large queue.
CREATE TABLE totals (open, confirmed, dismissed, agreed);
INSERT INTO totals VALUES (0, 0, 0, 0);
CREATE TRIGGER count_open AFTER UPDATE OF is_open ON conversations BEGIN
    UPDATE totals SET open = open + new.is_open - old.is_open;
END;
CREATE TRIGGER count_decisions AFTER UPDATE OF label, flagged ON messages BEGIN
    UPDATE totals SET
        confirmed = confirmed + (new.label IS 1) - (old.label IS 1),
        dismissed = dismissed + (new.label IS 0) - (old.label IS 0),
        agreed = agreed + (new.label IS new.flagged) - (old.label IS old.flagged);
END;
