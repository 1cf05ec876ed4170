-- From version 3, of release 0.1.0. One transaction runs this, then tables.sql, which leaves alone
-- the tables that are there, and then sqlite_3_after_tables.sql. The daemon does the rest:
-- regressions/upgrade_series.c joins old_series by stem, and ingest/upgrade.c moves the packed
-- figures of old_rollups, old_gpu_hours and old_findings into columns.

PRAGMA legacy_alter_table = ON; -- else references would follow a table to its new name

DROP TRIGGER run_moved;
DROP VIEW regression_details;
DROP VIEW kernel_spans;
DROP VIEW baseline_runs;
DROP VIEW gpu_rollups;
DROP VIEW kernels;
DROP INDEX kernel_keys_by_name;
DROP INDEX runs_by_time;
DROP INDEX runs_by_workload;
DROP INDEX runs_by_job;
DROP INDEX runs_by_user;
DROP INDEX runs_by_hearing;
DROP INDEX fresh_rollups;
DROP INDEX workload_rollups;
DROP INDEX gpu_hours_by_gpu;
DROP INDEX gpu_hours_by_host;
DROP INDEX findings_by_run;
DROP INDEX regressions_firing;
DROP INDEX series_stale;
DROP INDEX series_newest;
DROP INDEX series_awaiting;

ALTER TABLE runs RENAME TO old_runs;
ALTER TABLE series RENAME TO old_series;
ALTER TABLE rules RENAME TO old_rules;
ALTER TABLE rollups RENAME TO old_rollups;
ALTER TABLE breakdowns RENAME TO old_breakdowns;
ALTER TABLE gpu_hours RENAME TO old_gpu_hours;
ALTER TABLE findings RENAME TO old_findings;
ALTER TABLE lines RENAME COLUMN offset TO code_offset;
ALTER TABLE kernel_runs ADD COLUMN launches_past_quota INTEGER NOT NULL DEFAULT 0;
ALTER TABLE hosts ADD COLUMN dropped_ns INTEGER NOT NULL DEFAULT -1;
ALTER TABLE gpus ADD COLUMN problem_run_id INTEGER;
ALTER TABLE gpus ADD COLUMN counted_ns INTEGER NOT NULL DEFAULT -1;
ALTER TABLE unfolded ADD COLUMN urgency INTEGER NOT NULL DEFAULT 0;
ALTER TABLE checkpoints ADD COLUMN format INTEGER NOT NULL DEFAULT 1;
ALTER TABLE regressions ADD COLUMN alert_team TEXT;
ALTER TABLE regressions ADD COLUMN alert_user TEXT;
ALTER TABLE regressions ADD COLUMN alert_cluster TEXT;
ALTER TABLE regressions ADD COLUMN kernel_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE regressions ADD COLUMN rule_kernel_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE regressions ADD COLUMN blame TEXT;
ALTER TABLE regressions ADD COLUMN is_gone INTEGER NOT NULL DEFAULT 0;
ALTER TABLE regressions ADD COLUMN library_changes TEXT;
ALTER TABLE regressions ADD COLUMN diff_summary TEXT;
ALTER TABLE regressions ADD COLUMN diff TEXT;
ALTER TABLE evidence ADD COLUMN variant INTEGER NOT NULL DEFAULT 0;
ALTER TABLE evidence ADD COLUMN sizing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE evidence ADD COLUMN first_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE arrivals ADD COLUMN true_ns INTEGER;
ALTER TABLE arrivals ADD COLUMN clock_mhz INTEGER;
ALTER TABLE receivers ADD COLUMN team TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD COLUMN team TEXT NOT NULL DEFAULT '';

PRAGMA legacy_alter_table = OFF;
