-- See sqlite_3_before_tables.sql.

INSERT INTO runs (id, run, workload, workload_id, first_ns, last_ns, created_ns, heard_hour,
                  held_launches, job, user_name, cluster, commit_id, branch)
SELECT id, run, workload, workload_id, first_ns, last_ns, created_ns, heard_hour,
       held_launches, job, user, cluster, commit_id, branch
FROM old_runs;

INSERT OR IGNORE INTO run_labels
SELECT old_runs.id, label.key, label.value FROM old_runs, json_each(labels) AS label;

-- The id of a deleted run must not be used again.
DELETE FROM sqlite_sequence WHERE name = 'runs';
UPDATE sqlite_sequence SET name = 'runs' WHERE name = 'old_runs';
DROP TABLE old_runs;

-- Until its series is converted, a row names it by a negative id.
UPDATE regressions SET series_id = -series_id, blame = cause,
    kernel_id = (SELECT kernel_id FROM old_series WHERE id = series_id);
DELETE FROM checkpoints WHERE time_ns <> (SELECT floor_ns FROM old_series WHERE id = series_id);
UPDATE checkpoints SET series_id = -series_id;
DELETE FROM old_series WHERE floor_ns = 0 AND -id NOT IN (SELECT series_id FROM regressions);

-- A run that was dated after its arrival had a wrong clock.
INSERT INTO run_hours (run_id, hour, first_ns, batches)
SELECT run_id, hour, min(max(runs.first_ns, hour * 3600000000000), (heard_hour + 1) * 3600000000000),
       count(*) * (hour <= heard_hour + 1)
FROM old_gpu_hours JOIN runs ON runs.id = run_id GROUP BY run_id, hour;

INSERT INTO rules (id, workload, kernel_id, conflicts, duration, lost_share, muted)
SELECT id, workload, kernel_id, conflicts, duration, lost_share, muted FROM old_rules;
DROP TABLE old_rules;

INSERT INTO changed_kernels
SELECT run_id, kernel_id, hour FROM changed_runs JOIN kernel_runs USING (run_id);
DROP TABLE changed_runs;

INSERT INTO runs_with_lines SELECT kernel_id, run_id FROM old_findings WHERE has_lines;
DELETE FROM old_findings WHERE seconds = 0;

INSERT INTO drivers (driver) SELECT DISTINCT driver FROM old_gpu_hours WHERE driver NOTNULL;

INSERT INTO upgrade
SELECT (SELECT count(*) FROM old_rollups) + (SELECT count(*) FROM old_gpu_hours) + count(*)
FROM old_findings;
