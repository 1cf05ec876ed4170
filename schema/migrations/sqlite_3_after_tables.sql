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

INSERT INTO series (id, workload, gpu_model, kernel_id, run_id, stale_ns, newest_run_id, floor_ns,
                    awaits_ns)
SELECT id, workload, gpu_model, kernel_id, run_id, stale_ns, newest_run_id, floor_ns, awaits_ns
FROM old_series;
DROP TABLE old_series;

INSERT INTO rules (id, workload, kernel_id, conflicts, duration, lost_share, muted)
SELECT id, workload, kernel_id, conflicts, duration, lost_share, muted FROM old_rules;
DROP TABLE old_rules;

INSERT INTO changed_kernels
SELECT run_id, kernel_id, hour FROM changed_runs JOIN kernel_runs USING (run_id);
DROP TABLE changed_runs;

INSERT INTO drivers (driver) SELECT DISTINCT driver FROM old_gpu_hours WHERE driver NOTNULL;

INSERT INTO upgrade
SELECT (SELECT count(*) FROM old_rollups) + (SELECT count(*) FROM old_gpu_hours);
