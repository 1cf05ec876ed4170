-- The tables, in SQL that SQLite runs as it is and PostgreSQL with its own names for the types.
-- docs/storage.md has the design.
--
-- Times are nanoseconds since 1970, and an hour is counted from then too. In a key, '', 0 and -1
-- stand for "not given". A flag is 0 or 1. Where a table is said to have figures, the daemon adds a
-- numeric column for each member of struct figures, and so for each summed counter of columns.def.

-- One row: what the daemons of this database share besides the data.
CREATE TABLE IF NOT EXISTS upkeep (
    catalog_epoch INTEGER NOT NULL, -- rises whenever rows leave the catalog
    steady_ns INTEGER NOT NULL, -- the time that expiry trusts; see steady_clock.h
    resend_since_ns INTEGER NOT NULL, -- shippers are asked for what they delivered from this time
    resend_until_ns INTEGER NOT NULL -- ... to this
);
INSERT INTO upkeep SELECT 0, 0, 0, 0 WHERE NOT EXISTS (SELECT 1 FROM upkeep);

-- The catalog. A row stays while anything else has its id, so ids may be held in blobs.

CREATE TABLE IF NOT EXISTS workloads (
    id INTEGER PRIMARY KEY,
    workload TEXT NOT NULL UNIQUE,
    kernel_count INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE IF NOT EXISTS gpu_models (
    id INTEGER PRIMARY KEY,
    gpu_model TEXT NOT NULL UNIQUE
);

CREATE TABLE IF NOT EXISTS drivers (
    id INTEGER PRIMARY KEY,
    driver TEXT NOT NULL UNIQUE
);

CREATE TABLE IF NOT EXISTS hosts (
    id INTEGER PRIMARY KEY,
    host TEXT NOT NULL UNIQUE,
    last_ns INTEGER NOT NULL DEFAULT -1, -- its latest batch
    heartbeat_ns INTEGER NOT NULL DEFAULT -1,
    waiting INTEGER,
    dropped INTEGER,
    version TEXT,
    dropped_ns INTEGER NOT NULL DEFAULT -1 -- the latest heartbeat that told of new drops
);

CREATE TABLE IF NOT EXISTS gpus (
    id INTEGER PRIMARY KEY,
    gpu_uuid TEXT NOT NULL,
    known_by_host TEXT NOT NULL, -- '' unless the UUID is missing
    gpu_model TEXT NOT NULL,
    host_id INTEGER, -- of its latest batch
    last_ns INTEGER NOT NULL DEFAULT -1,
    is_blocked INTEGER, -- it is not being measured; see gpu_state.h
    problem_code TEXT, -- what blocked it, or else of its latest batch
    problem_message TEXT,
    problem_run_id INTEGER,
    counted_ns INTEGER NOT NULL DEFAULT -1, -- its latest batch with counters
    UNIQUE (gpu_uuid, known_by_host, gpu_model)
);
CREATE INDEX IF NOT EXISTS gpus_by_host ON gpus (host_id);

-- Workloads share most of their kernels, whose texts run to 64 KiB. So each text is kept once, and
-- found by a hash.
CREATE TABLE IF NOT EXISTS names (
    id INTEGER PRIMARY KEY,
    hash INTEGER NOT NULL,
    name TEXT NOT NULL,
    key TEXT NOT NULL -- the symbol less its per-build hashes
);
CREATE INDEX IF NOT EXISTS names_by_hash ON names (hash);

CREATE TABLE IF NOT EXISTS symbols (
    id INTEGER PRIMARY KEY,
    hash INTEGER NOT NULL,
    symbol TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS symbols_by_hash ON symbols (hash);

CREATE TABLE IF NOT EXISTS kernel_keys (
    id INTEGER PRIMARY KEY, -- public: a hash of the next three's texts, or the next free number
    workload_id INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    name_id INTEGER NOT NULL,
    number INTEGER NOT NULL -- from 0 within its workload
);
CREATE INDEX IF NOT EXISTS kernel_keys_by_name ON kernel_keys (name_id, workload_id, model_id);
CREATE INDEX IF NOT EXISTS kernel_keys_by_number ON kernel_keys (workload_id, number);

CREATE TABLE IF NOT EXISTS kernel_symbols (
    id INTEGER PRIMARY KEY,
    kernel_id INTEGER NOT NULL,
    symbol_id INTEGER NOT NULL,
    UNIQUE (kernel_id, symbol_id)
);
CREATE INDEX IF NOT EXISTS kernel_symbols_by_symbol ON kernel_symbols (symbol_id);

CREATE TABLE IF NOT EXISTS shapes (
    id INTEGER PRIMARY KEY,
    grid TEXT NOT NULL, -- JSON: an array or null
    block TEXT NOT NULL,
    shared_bytes INTEGER NOT NULL,
    UNIQUE (grid, block, shared_bytes)
);

-- Runs.

CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL, -- the id that its batches give
    workload TEXT NOT NULL,
    workload_id INTEGER NOT NULL,
    first_ns INTEGER NOT NULL, -- its earliest batch, and so its time
    last_ns INTEGER NOT NULL,
    created_ns INTEGER NOT NULL, -- when its first batch came
    heard_hour INTEGER NOT NULL, -- ... and its latest
    held_launches INTEGER NOT NULL DEFAULT 0, -- in `launches`
    launches_past_quota INTEGER NOT NULL DEFAULT 0, -- that were only added up
    team TEXT NOT NULL DEFAULT '', -- whose scope it is in
    has_fixed_team INTEGER NOT NULL DEFAULT 0, -- by its ingest token, not by the teams file
    account TEXT, -- Slurm's; this and the next are known from the sender, not from the batch
    namespace TEXT,
    job TEXT,
    user_name TEXT,
    cluster TEXT,
    commit_id TEXT,
    commit_ns INTEGER, -- later for a commit than for its ancestors
    branch TEXT,
    UNIQUE (run, workload, team)
);
CREATE INDEX IF NOT EXISTS runs_by_time ON runs (first_ns);
CREATE INDEX IF NOT EXISTS runs_by_workload ON runs (workload, first_ns);
CREATE INDEX IF NOT EXISTS runs_by_job ON runs (job, first_ns);
CREATE INDEX IF NOT EXISTS runs_by_user ON runs (user_name, first_ns);
CREATE INDEX IF NOT EXISTS runs_by_team ON runs (team, workload, first_ns);
CREATE INDEX IF NOT EXISTS runs_past_quota ON runs (id) WHERE launches_past_quota > 0;
CREATE INDEX IF NOT EXISTS runs_by_hearing ON runs (heard_hour);

CREATE TABLE IF NOT EXISTS run_labels (
    run_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (run_id, name)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS run_labels_by_value ON run_labels (name, value);

-- Where a run's processes differ, it has the version that sorts last.
CREATE TABLE IF NOT EXISTS run_libraries (
    run_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    hash INTEGER NOT NULL, -- of both, in 31 bits
    PRIMARY KEY (run_id, name)
) WITHOUT ROWID;

-- See stretches.h.
CREATE TABLE IF NOT EXISTS stretches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL,
    lane INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    is_exact INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    batch BLOB NOT NULL -- compressed by zstd
);
CREATE INDEX IF NOT EXISTS stretches_by_run ON stretches (run_id, lane, time_ns, is_exact, model_id);

-- Runs that are gone from `runs`, and whose other rows are still to be removed.
CREATE TABLE IF NOT EXISTS removed_runs (
    run_id INTEGER PRIMARY KEY,
    workload_id INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS problems (
    run_id INTEGER NOT NULL,
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (run_id, code, message)
) WITHOUT ROWID;

-- Every batch taken, so that one sent again counts once. An id is its stem and a number from
-- `first` to `last`, or with -1 for both the stem alone.
CREATE TABLE IF NOT EXISTS batch_ids (
    stem TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    PRIMARY KEY (stem, first)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS batch_ids_by_run ON batch_ids (run_id);

CREATE TABLE IF NOT EXISTS kernel_runs (
    run_id INTEGER NOT NULL,
    kernel_id INTEGER NOT NULL,
    run_ns INTEGER NOT NULL, -- runs.first_ns
    launches_past_quota INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run_id, kernel_id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS kernel_runs_by_time ON kernel_runs (kernel_id, run_ns);
CREATE INDEX IF NOT EXISTS kernel_runs_past_quota ON kernel_runs (kernel_id) WHERE launches_past_quota > 0;

-- What waits to be added up.

-- Every batch is acknowledged as a row of this, and folded into the tables below later.
-- Each is a struct arrival.
CREATE TABLE IF NOT EXISTS arrivals (
    id INTEGER PRIMARY KEY,
    workload_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    host_id INTEGER NOT NULL,
    gpu_id INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    method INTEGER NOT NULL, -- an enum batch_method
    rank INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    received_ns INTEGER NOT NULL,
    driver TEXT,
    is_blocked INTEGER NOT NULL,
    problem_code TEXT,
    problem_message TEXT,
    figures BLOB NOT NULL,
    breakdown BLOB,
    evidence BLOB,
    launches BLOB,
    true_ns INTEGER, -- where time_ns is known to be wrong
    clock_mhz INTEGER
);

-- Those of them that have not been folded. Folding goes run by run, and deleting the large rows in
-- that order would write each of their pages again; so they go later, from the start.
CREATE TABLE IF NOT EXISTS unfolded (
    id INTEGER PRIMARY KEY,
    workload_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    host_id INTEGER NOT NULL,
    urgency INTEGER NOT NULL DEFAULT 0 -- an enum urgency
);
CREATE INDEX IF NOT EXISTS unfolded_urgent ON unfolded (id) WHERE urgency > 0;

-- What is left of arrivals and held evidence that could not be read, in case it can be mended.
CREATE TABLE IF NOT EXISTS damaged (
    run_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    figures BLOB,
    breakdown BLOB,
    evidence BLOB,
    launches BLOB
);

-- Evidence that a busy daemon has not yet handed to detection.
CREATE TABLE IF NOT EXISTS held_evidence (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    due_ns INTEGER NOT NULL,
    evidence BLOB,
    UNIQUE (run_id, hour)
);
CREATE INDEX IF NOT EXISTS held_evidence_by_due ON held_evidence (due_ns);

-- History.

-- Has figures. rollups.h describes the rows.
CREATE TABLE IF NOT EXISTS rollups (
    subject INTEGER NOT NULL,
    level INTEGER NOT NULL,
    owner INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    method INTEGER NOT NULL,
    host_id INTEGER NOT NULL,
    driver_id INTEGER NOT NULL,
    kernel_list INTEGER NOT NULL, -- in rollup_kernels, or 0
    top_gain REAL, -- no kernel of that list has a higher likely gain
    last_ns INTEGER NOT NULL, -- its latest batch
    PRIMARY KEY (subject, level, owner, hour, model_id, method, host_id, driver_id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS fresh_rollups ON rollups (hour) WHERE level = 0;
CREATE INDEX IF NOT EXISTS workload_hours ON rollups (hour) WHERE subject = 1 AND level < 2;

-- Has figures: a rollup's by kernel, and a run's also by shape. The rollup has the workload and the
-- GPU model, so a name is enough to tell the kernel.
CREATE TABLE IF NOT EXISTS rollup_kernels (
    kernel_list INTEGER NOT NULL,
    name_id INTEGER NOT NULL,
    shape_id INTEGER NOT NULL,
    last_ns INTEGER NOT NULL,
    PRIMARY KEY (kernel_list, name_id, shape_id)
) WITHOUT ROWID;

-- Rollups that still count a removed run, in the order in which they are made again.
CREATE TABLE IF NOT EXISTS stale_rollups (
    level INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    owner INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    PRIMARY KEY (level, subject, owner, hour)
) WITHOUT ROWID;

-- Has figures.
CREATE TABLE IF NOT EXISTS gpu_hours (
    run_id INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    gpu_id INTEGER NOT NULL,
    method INTEGER NOT NULL,
    host_id INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    driver_id INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    last_ns INTEGER NOT NULL,
    PRIMARY KEY (run_id, hour, gpu_id, method, host_id, rank, driver_id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS gpu_hours_by_gpu ON gpu_hours (gpu_id, hour);
CREATE INDEX IF NOT EXISTS gpu_hours_by_host ON gpu_hours (host_id, hour);

-- Single launches. Nothing else depends on them.

-- One stream of bytes, in pieces that fill a page each. Only the last piece is shorter.
CREATE TABLE IF NOT EXISTS launch_pieces (
    id INTEGER PRIMARY KEY,
    bytes BLOB NOT NULL
);

-- A row for each batch in that stream.
CREATE TABLE IF NOT EXISTS launches (
    position INTEGER PRIMARY KEY,
    length INTEGER NOT NULL,
    launch_count INTEGER NOT NULL,
    received_seconds INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    method INTEGER NOT NULL,
    host_id INTEGER NOT NULL,
    gpu_id INTEGER NOT NULL,
    rank INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS launches_by_run ON launches (run_id, time_ns);

CREATE VIEW kernels AS
SELECT id, workload_id, model_id, name_id, number,
       (SELECT workload FROM workloads WHERE id = workload_id) AS workload,
       (SELECT gpu_model FROM gpu_models WHERE id = model_id) AS gpu_model,
       (SELECT key FROM names WHERE id = name_id) AS key,
       (SELECT name FROM names WHERE id = name_id) AS name
FROM kernel_keys;

-- For each run, the latest batch that gave each mode of the library's attachment.
CREATE TABLE IF NOT EXISTS attachments (
    run_id INTEGER NOT NULL,
    mode TEXT NOT NULL,
    reason TEXT,
    time_ns INTEGER NOT NULL,
    PRIMARY KEY (run_id, mode)
) WITHOUT ROWID;

-- Stragglers, as found while their runs' single launches were kept.

-- What a run had when its GPUs were last compared.
CREATE TABLE IF NOT EXISTS compared_runs (
    run_id INTEGER PRIMARY KEY,
    last_ns INTEGER NOT NULL,
    held_launches INTEGER NOT NULL,
    due_ns INTEGER NOT NULL -- it is not compared again before this
);

-- A GPU's latest slowdown in a run that could be told.
CREATE TABLE IF NOT EXISTS slowdowns (
    run_id INTEGER NOT NULL,
    gpu_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL, -- of the run's latest batch
    slowdown REAL NOT NULL,
    is_straggler INTEGER NOT NULL,
    PRIMARY KEY (run_id, gpu_id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS slowdowns_by_gpu ON slowdowns (gpu_id, time_ns);
CREATE INDEX IF NOT EXISTS stragglers_by_time ON slowdowns (time_ns) WHERE is_straggler = 1;

-- Has a row while the daemon has yet to convert the rollups of release 0.1.0.
CREATE TABLE IF NOT EXISTS upgrade (
    row_count INTEGER NOT NULL -- that there were to convert
);

-- What only runs with --lines find out about a kernel.

CREATE TABLE IF NOT EXISTS runs_with_lines (
    kernel_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    PRIMARY KEY (kernel_id, run_id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS runs_with_lines_by_run ON runs_with_lines (run_id);

CREATE TABLE IF NOT EXISTS lines (
    run_id INTEGER NOT NULL,
    kernel_id INTEGER NOT NULL,
    file TEXT NOT NULL,
    line INTEGER NOT NULL,
    code_offset INTEGER NOT NULL,
    access INTEGER NOT NULL, -- an enum batch_access
    wavefronts INTEGER NOT NULL,
    excess_wavefronts INTEGER NOT NULL,
    PRIMARY KEY (run_id, kernel_id, file, line, code_offset, access)
) WITHOUT ROWID;

-- What --explain found, for the kernel's shape with the most excess wavefronts.
CREATE TABLE IF NOT EXISTS explanations (
    run_id INTEGER NOT NULL,
    kernel_id INTEGER NOT NULL,
    excess_wavefronts INTEGER NOT NULL,
    members TEXT NOT NULL, -- of a JSON object, as the API gives them
    PRIMARY KEY (run_id, kernel_id)
);

-- What the detector compares: a struct evidence for each like-for-like shape.
CREATE TABLE IF NOT EXISTS evidence (
    run_id INTEGER NOT NULL,
    kernel_id INTEGER NOT NULL,
    hour INTEGER NOT NULL, -- by a right clock
    key INTEGER NOT NULL, -- the shape's, XOR its variant
    family INTEGER NOT NULL,
    measured REAL NOT NULL,
    launches REAL NOT NULL,
    work REAL NOT NULL,
    conflicts REAL NOT NULL,
    timed REAL NOT NULL,
    log_ns REAL NOT NULL,
    gpu_ns REAL NOT NULL,
    lost_ns REAL NOT NULL,
    lost_basis_ns REAL NOT NULL,
    variant INTEGER NOT NULL DEFAULT 0,
    sizing INTEGER NOT NULL DEFAULT 0,
    first_ns INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run_id, kernel_id, hour, key)
) WITHOUT ROWID;

-- The hours of a run's evidence: each a struct run_hour.
CREATE TABLE IF NOT EXISTS run_hours (
    run_id INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    first_ns INTEGER NOT NULL,
    batches INTEGER NOT NULL,
    clock_count INTEGER NOT NULL DEFAULT 0, -- of the batches that gave their GPU's clock
    clock_sum_mhz INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run_id, hour)
) WITHOUT ROWID;

-- Kernels whose evidence in a run changed from this hour on; 0 if the run moved in time or to
-- another branch. The kernel 0 stands for its stretches.
CREATE TABLE IF NOT EXISTS changed_kernels (
    run_id INTEGER NOT NULL,
    kernel_id INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    PRIMARY KEY (run_id, kernel_id)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS baseline_branches (
    branch TEXT PRIMARY KEY
) WITHOUT ROWID;

-- The runs that are judged, and the place of each in its workload's history. history.c fills in
-- what a run says of itself, and placing.c what follows from the runs around it.
CREATE TABLE IF NOT EXISTS judged_runs (
    run_id INTEGER PRIMARY KEY,
    workload_id INTEGER NOT NULL,
    lane INTEGER NOT NULL, -- 0 for the baseline, 2 for releases, or a hash of a user and a private branch
    time_ns INTEGER NOT NULL, -- when it really began
    start_hour INTEGER NOT NULL,
    last_hour INTEGER NOT NULL,
    is_long INTEGER NOT NULL,
    code INTEGER NOT NULL, -- as in struct observation
    commit_ns INTEGER NOT NULL, -- or 0
    traits BLOB, -- a struct run_traits; NULL until it is needed
    input_varies INTEGER NOT NULL DEFAULT 0,
    position_ns INTEGER NOT NULL DEFAULT -1, -- its time, or an earlier one if its code is older
    configuration INTEGER NOT NULL DEFAULT 0, -- a hash; a lane's first goes by the lane's
    later_hour INTEGER NOT NULL DEFAULT 0 -- from which its hours count as if they were further runs
);
CREATE INDEX IF NOT EXISTS judged_by_time ON judged_runs (workload_id, lane, time_ns);
CREATE INDEX IF NOT EXISTS judged_by_position ON judged_runs (workload_id, configuration, position_ns);
CREATE INDEX IF NOT EXISTS judged_by_code ON judged_runs (workload_id, code, position_ns);
CREATE INDEX IF NOT EXISTS judged_by_commit_time ON judged_runs (workload_id, commit_ns);

-- Their kernels, by the stem of the name. A stem's id is a hash of it, the workload and the model.
CREATE TABLE IF NOT EXISTS stem_runs (
    run_id INTEGER NOT NULL,
    stem_id INTEGER NOT NULL,
    kernel_id INTEGER NOT NULL,
    number INTEGER NOT NULL, -- as in struct kernel_stem
    model_id INTEGER NOT NULL,
    opening_hour INTEGER NOT NULL, -- the last of the hours that stand for the kernel in this run
    PRIMARY KEY (run_id, stem_id, kernel_id)
) WITHOUT ROWID;
CREATE UNIQUE INDEX IF NOT EXISTS stem_runs_by_kernel ON stem_runs (run_id, kernel_id);

-- A run's time per unit of work against the run before it: a struct time_link.
CREATE TABLE IF NOT EXISTS time_links (
    run_id INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    previous_id INTEGER NOT NULL,
    stamp INTEGER NOT NULL, -- changes with what either has
    change REAL,
    uncertainty REAL,
    structural REAL,
    of_one_kernel REAL,
    PRIMARY KEY (run_id, model_id)
) WITHOUT ROWID;

-- The libraries, and the driver, that have another version in such a run than in the one before.
CREATE TABLE IF NOT EXISTS version_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    old_version TEXT NOT NULL,
    new_version TEXT NOT NULL,
    UNIQUE (run_id, model_id, name)
);

-- What the detector goes through: a stem's kernels in the runs of a configuration, the same in the
-- hours of one run, or with no stem the configuration's runs on one GPU model. Runs of different
-- teams are never in one series. Its times are its runs' positions, or its hours.
CREATE TABLE IF NOT EXISTS series (
    id INTEGER PRIMARY KEY,
    workload TEXT NOT NULL,
    gpu_model TEXT NOT NULL,
    stem_id INTEGER NOT NULL, -- which is odd; or 0 for the lost share, and 2 for the time
    configuration INTEGER NOT NULL, -- 0 within a run
    run_id INTEGER NOT NULL, -- or 0
    first_ns INTEGER NOT NULL DEFAULT 0, -- no observation is earlier
    stale_ns INTEGER, -- its verdicts from this time on are out of date
    newest_run_id INTEGER NOT NULL, -- the highest that has made it stale
    floor_ns INTEGER NOT NULL DEFAULT 0, -- earlier observations have expired, into a checkpoint
    awaits_ns INTEGER, -- a change to any of the workload's runs up to this time may end a verdict
    team TEXT NOT NULL DEFAULT '',
    suspect_run_id INTEGER NOT NULL DEFAULT 0, -- one more slow run opens a regression of time there
    UNIQUE (stem_id, run_id, workload, configuration, gpu_model, team)
);
CREATE INDEX IF NOT EXISTS series_by_workload ON series (workload, team);
-- While few were stale, PostgreSQL would plan to read all of this index for any query that may use
-- it. So only one that says `id <> 0` may.
CREATE INDEX IF NOT EXISTS series_stale ON series (id) WHERE stale_ns NOTNULL AND id <> 0;
CREATE INDEX IF NOT EXISTS series_newest ON series (newest_run_id) WHERE stale_ns NOTNULL;
CREATE INDEX IF NOT EXISTS series_awaiting ON series (workload, awaits_ns) WHERE awaits_ns NOTNULL;

-- The detector's state after a series' observations before a time. Any but the one at the
-- series' floor may be deleted, at the price of a longer replay.
CREATE TABLE IF NOT EXISTS checkpoints (
    id INTEGER PRIMARY KEY,
    series_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    version INTEGER NOT NULL, -- DETECTOR_VERSION
    rules_hash INTEGER NOT NULL,
    since_lasting INTEGER NOT NULL, -- observations since one that is kept; 0 if this one is
    expires_ns INTEGER,
    state BLOB NOT NULL, -- detector_state.h, compressed by zstd
    format INTEGER NOT NULL DEFAULT 1, -- DETECTOR_STATE_FORMAT
    UNIQUE (series_id, time_ns)
);
CREATE INDEX IF NOT EXISTS checkpoints_by_expiry ON checkpoints (expires_ns) WHERE expires_ns NOTNULL;

-- A regression may outlive its runs and its kernel, and then goes by the names that it has kept.
CREATE TABLE IF NOT EXISTS regressions (
    id INTEGER PRIMARY KEY, -- random, and public
    series_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    opened_ns INTEGER NOT NULL,
    first_run_id INTEGER NOT NULL,
    first_hour INTEGER NOT NULL,
    began_ns INTEGER NOT NULL,
    last_good_run_id INTEGER NOT NULL,
    level_before REAL NOT NULL,
    level_after REAL NOT NULL,
    confidence REAL NOT NULL,
    like_for_like INTEGER NOT NULL,
    counts_all_traffic INTEGER NOT NULL,
    is_gradual INTEGER NOT NULL,
    seconds_at_stake REAL,
    share_at_stake REAL,
    driver_before TEXT,
    driver_after TEXT,
    resolved_run_id INTEGER,
    ended_ns INTEGER, -- the observation after which the detector stopped following it
    accepted_level REAL,
    is_firing INTEGER NOT NULL DEFAULT 0, -- its alert has been queued, and its end has not
    cause TEXT, -- as first alerted
    kept_name TEXT,
    kept_first_run TEXT,
    kept_first_commit TEXT,
    kept_good_run TEXT,
    kept_good_commit TEXT,
    kept_resolved_run TEXT,
    alert_team TEXT, -- these three as they were when it began to fire
    alert_user TEXT,
    alert_cluster TEXT,
    kernel_id INTEGER NOT NULL DEFAULT 0, -- by its name when this opened
    rule_kernel_id INTEGER NOT NULL DEFAULT 0, -- the name whose rule it follows
    blame TEXT, -- the cause as it is known now
    is_gone INTEGER NOT NULL DEFAULT 0, -- it is resolved because its kernel no longer runs
    library_changes TEXT, -- in words; between the last good run and the first bad one, as is the diff
    diff_summary TEXT,
    diff TEXT -- a JSON object, as the API gives it
);
CREATE INDEX IF NOT EXISTS regressions_by_start ON regressions (first_run_id, kernel_id);
CREATE INDEX IF NOT EXISTS regressions_by_blame ON regressions (blame) WHERE state = 'open';
CREATE INDEX IF NOT EXISTS regressions_by_series ON regressions (series_id, ended_ns);
CREATE INDEX IF NOT EXISTS regressions_by_time ON regressions (began_ns DESC, id);
CREATE INDEX IF NOT EXISTS regressions_firing ON regressions (id) WHERE is_firing = 1;

-- A kernel's rule goes before its workload's, and then a team's before one for all. NULL leaves a
-- setting to the next in line.
CREATE TABLE IF NOT EXISTS rules (
    id INTEGER PRIMARY KEY,
    workload TEXT NOT NULL,
    kernel_id INTEGER NOT NULL, -- or 0
    conflicts REAL,
    duration REAL,
    lost_share REAL,
    time_per_work REAL,
    muted INTEGER,
    team TEXT NOT NULL DEFAULT '',
    UNIQUE (workload, kernel_id, team)
);

-- What people have changed. It outlives what it is about, and so has texts where others have ids.
CREATE TABLE IF NOT EXISTS changes (
    id INTEGER PRIMARY KEY,
    time_ns INTEGER NOT NULL,
    who TEXT,
    reason TEXT,
    action TEXT NOT NULL,
    team TEXT NOT NULL,
    workload TEXT NOT NULL,
    kernel_id INTEGER NOT NULL, -- or 0
    regression_id INTEGER NOT NULL, -- or 0
    run TEXT,
    detail TEXT
);

-- One row.
CREATE TABLE IF NOT EXISTS alert_settings (
    min_share REAL NOT NULL
);
INSERT INTO alert_settings SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM alert_settings);

CREATE TABLE IF NOT EXISTS receivers (
    id INTEGER PRIMARY KEY, -- a hash of its team, kind and URL, which may be a secret
    kind TEXT NOT NULL,
    server TEXT NOT NULL,
    delivered_ns INTEGER,
    failed_ns INTEGER,
    error TEXT, -- of the latest try
    team TEXT NOT NULL DEFAULT '' -- the only one that it hears of
);

-- Alerts that a receiver has not yet taken. Those of one team, cause and event go out together.
CREATE TABLE IF NOT EXISTS outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    receiver_id INTEGER NOT NULL,
    regression_id INTEGER NOT NULL, -- 0 for a test
    event INTEGER NOT NULL, -- an enum alert_event
    cause TEXT NOT NULL,
    topic TEXT NOT NULL, -- the cause and, unless that is a driver, the workload; then any team
    queued_ns INTEGER NOT NULL,
    is_tried INTEGER NOT NULL DEFAULT 0, -- the receiver may have heard of it
    team TEXT NOT NULL DEFAULT ''
);
CREATE INDEX IF NOT EXISTS outbox_by_receiver ON outbox (receiver_id, regression_id);

CREATE TABLE IF NOT EXISTS told_topics (
    topic TEXT NOT NULL,
    receiver_id INTEGER NOT NULL,
    told_ns INTEGER NOT NULL,
    PRIMARY KEY (topic, receiver_id)
) WITHOUT ROWID;

CREATE VIEW baseline_runs AS
SELECT * FROM runs WHERE branch ISNULL OR branch IN (SELECT branch FROM baseline_branches);

CREATE VIEW regression_details AS
SELECT regressions.*, series.workload, series.gpu_model, series.stem_id, series.configuration,
       series.run_id <> 0 AS is_within_run,
       series.team, first.user_name, first.cluster,
       coalesce(name, kept_name) AS name,
       coalesce(first.run, kept_first_run) AS first_run,
       CASE WHEN first.id NOTNULL THEN first.commit_id ELSE kept_first_commit END AS first_commit,
       coalesce(good.run, kept_good_run) AS good_run,
       CASE WHEN good.id NOTNULL THEN good.commit_id ELSE kept_good_commit END AS good_commit,
       CASE WHEN resolved_run_id NOTNULL THEN coalesce(resolved.run, kept_resolved_run) END
           AS resolved_run,
       coalesce((SELECT muted FROM rules WHERE workload = series.workload AND muted NOTNULL
                 AND rules.kernel_id IN (0, coalesce(nullif(rule_kernel_id, 0), regressions.kernel_id))
                 AND team IN ('', series.team)
                 ORDER BY rules.kernel_id DESC, team DESC LIMIT 1), 0) AS is_muted,
       CASE WHEN regressions.kind = 'duration' AND series.run_id = 0 THEN
           (SELECT min(whole.id) FROM regressions AS whole CROSS JOIN series AS its
            WHERE whole.first_run_id = regressions.first_run_id AND whole.kernel_id = 0
            AND whole.kind = 'time' AND its.id = whole.series_id AND its.gpu_model = series.gpu_model
            AND whole.state IN ('open', 'accepted', regressions.state)) END AS part_of
FROM regressions
JOIN series ON series.id = series_id
LEFT JOIN runs AS first ON first.id = first_run_id AND first.team = series.team
LEFT JOIN runs AS good ON good.id = last_good_run_id AND good.team = series.team
LEFT JOIN runs AS resolved ON resolved.id = resolved_run_id AND resolved.team = series.team
LEFT JOIN kernels ON kernels.id = regressions.kernel_id;

