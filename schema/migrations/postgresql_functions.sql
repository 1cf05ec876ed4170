-- What a PostgreSQL database has besides tables.sql.

CREATE TABLE bankwatch_version (version INTEGER NOT NULL);

-- The functions that daemon/db/database.h promises. The others are PostgreSQL's own.
CREATE FUNCTION add_figure(bigint, bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    AS 'SELECT CASE WHEN $1 > 9223372036854775807 - $2 THEN 9223372036854775807
               ELSE coalesce($1 + $2, $1, $2) END';
CREATE FUNCTION add_figure(float8, float8) RETURNS float8 LANGUAGE sql IMMUTABLE
    AS 'SELECT coalesce($1 + $2, $1, $2)';
CREATE FUNCTION holds_text(text, text) RETURNS boolean LANGUAGE sql IMMUTABLE
    AS 'SELECT strpos(lower($1 COLLATE "C"), lower($2 COLLATE "C")) > 0';

-- Rows that are rewritten often find room in their own page, which spares the indexes.
ALTER TABLE rollups SET (fillfactor = 70);
ALTER TABLE rollup_kernels SET (fillfactor = 70);
ALTER TABLE gpu_hours SET (fillfactor = 70);
ALTER TABLE gpus SET (fillfactor = 70);
ALTER TABLE hosts SET (fillfactor = 70);
ALTER TABLE runs SET (fillfactor = 70);

-- These are packed already, and are best kept in their rows.
ALTER TABLE arrivals SET (toast_tuple_target = 8160),
    ALTER breakdown SET STORAGE EXTERNAL, ALTER evidence SET STORAGE EXTERNAL,
    ALTER launches SET STORAGE EXTERNAL;
ALTER TABLE held_evidence SET (toast_tuple_target = 8160), ALTER evidence SET STORAGE EXTERNAL;
ALTER TABLE launch_pieces ALTER bytes SET STORAGE PLAIN;
ALTER TABLE checkpoints ALTER state SET STORAGE EXTERNAL;

-- A table's files do not shrink when rows go, so what is in use is estimated from the statistics.
CREATE VIEW bankwatch_sizes AS
SELECT sum(pg_total_relation_size(class.oid)) AS file_bytes,
       sum(least(pg_total_relation_size(class.oid), pg_stat_get_live_tuples(class.oid) * (
           100 + coalesce((SELECT sum(avg_width * (1 - null_frac)) FROM pg_stats
                           WHERE schemaname = current_schema() AND tablename = relname), 0))))
           AS used_bytes
FROM pg_class AS class
WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
      AND relkind = 'r';
