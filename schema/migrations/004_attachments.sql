-- For each run, the latest batch that gave each mode of the library's attachment.
CREATE TABLE attachments (
    run_id INTEGER NOT NULL,
    mode TEXT NOT NULL,
    reason TEXT,
    time_ns INTEGER NOT NULL,
    PRIMARY KEY (run_id, mode)
) WITHOUT ROWID;
