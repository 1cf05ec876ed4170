-- The functions that daemon/db/database.h promises. greatest and least are PostgreSQL's own.

CREATE FUNCTION add_figure(bigint, bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    AS 'SELECT coalesce(CASE WHEN $1 > 9223372036854775807 - $2 THEN 9223372036854775807
                        ELSE $1 + $2 END, $1, $2)';
CREATE FUNCTION add_figure(float8, float8) RETURNS float8 LANGUAGE sql IMMUTABLE
    AS 'SELECT coalesce($1 + $2, $1, $2)';

CREATE AGGREGATE sum_figure(bigint) (SFUNC = add_figure, STYPE = bigint);
CREATE AGGREGATE sum_figure(float8) (SFUNC = add_figure, STYPE = float8);

CREATE FUNCTION holds_text(text, text) RETURNS boolean LANGUAGE sql IMMUTABLE
    AS 'SELECT strpos(lower($1 COLLATE "C"), lower($2 COLLATE "C")) > 0';
