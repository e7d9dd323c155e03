SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA recsys;
SET default_tablespace = '';
CREATE TABLE recsys.artists (
    artist_id text,
    name text
)
PARTITION BY LIST (artist_id);
SET default_table_access_method = heap;
CREATE TABLE recsys._recsys_artists_ddd230e3 (
    artist_id text,
    name text
);
ALTER TABLE ONLY recsys._recsys_artists_ddd230e3 REPLICA IDENTITY FULL;
CREATE TABLE recsys._recsys_checksums (
    table_name text,
    owner text,
    checksum bigint
)
PARTITION BY LIST (table_name);
CREATE TABLE recsys._recsys_checksums_fb278de5 (
    table_name text,
    owner text,
    checksum bigint
);
ALTER TABLE ONLY recsys._recsys_checksums_fb278de5 REPLICA IDENTITY FULL;
CREATE TABLE recsys.lists (
    user_id text,
    rank integer,
    score real
)
PARTITION BY LIST (user_id);
CREATE TABLE recsys._recsys_lists_5648a604 (
    user_id text,
    rank integer,
    score real
);
ALTER TABLE ONLY recsys._recsys_lists_5648a604 REPLICA IDENTITY FULL;
CREATE TABLE recsys._recsys_project (
    project_id text,
    folder text
)
PARTITION BY LIST (project_id);
CREATE TABLE recsys._recsys_project_2bffd045 (
    project_id text,
    folder text
);
ALTER TABLE ONLY recsys._recsys_project_2bffd045 REPLICA IDENTITY FULL;
CREATE TABLE recsys.release (
    run_id integer,
    published_at timestamp without time zone
)
PARTITION BY LIST (run_id);
CREATE TABLE recsys._recsys_release_20134042 (
    run_id integer,
    published_at timestamp without time zone
);
ALTER TABLE ONLY recsys._recsys_release_20134042 REPLICA IDENTITY FULL;
CREATE TABLE recsys._recsys_tables (
    table_name text,
    checksum bigint
)
PARTITION BY LIST (table_name);
CREATE TABLE recsys._recsys_tables_b8ffb729 (
    table_name text,
    checksum bigint
);
ALTER TABLE ONLY recsys._recsys_tables_b8ffb729 REPLICA IDENTITY FULL;
ALTER TABLE ONLY recsys.artists ATTACH PARTITION recsys._recsys_artists_ddd230e3 DEFAULT;
ALTER TABLE ONLY recsys._recsys_checksums ATTACH PARTITION recsys._recsys_checksums_fb278de5 DEFAULT;
ALTER TABLE ONLY recsys.lists ATTACH PARTITION recsys._recsys_lists_5648a604 DEFAULT;
ALTER TABLE ONLY recsys._recsys_project ATTACH PARTITION recsys._recsys_project_2bffd045 DEFAULT;
ALTER TABLE ONLY recsys.release ATTACH PARTITION recsys._recsys_release_20134042 DEFAULT;
ALTER TABLE ONLY recsys._recsys_tables ATTACH PARTITION recsys._recsys_tables_b8ffb729 DEFAULT;
INSERT INTO recsys._recsys_artists_ddd230e3 VALUES
	('a', 'Björk');
INSERT INTO recsys._recsys_checksums_fb278de5 VALUES
	('artists', 'a', 2507806479805615516),
	('lists', 'u0', 1638514845750331282),
	('lists', 'u1', 4886528988505151887),
	('lists', 'u2', 6466851167573388335),
	('release', '', 812395350416975850);
INSERT INTO recsys._recsys_lists_5648a604 VALUES
	('u0', 1, 1),
	('u0', 2, 1),
	('u0', 3, 1),
	('u0', 4, 1),
	('u0', 5, 1),
	('u1', 1, 1),
	('u1', 2, 1),
	('u1', 3, 1),
	('u1', 4, 1),
	('u1', 5, 1),
	('u2', 1, 1),
	('u2', 2, 1),
	('u2', 3, 1),
	('u2', 4, 1),
	('u2', 5, 1);
INSERT INTO recsys._recsys_project_2bffd045 VALUES
	('1', '/srv/music');
INSERT INTO recsys._recsys_release_20134042 VALUES
	(1, '2025-01-02 03:04:05');
INSERT INTO recsys._recsys_tables_b8ffb729 VALUES
	('lists', 924225784591200818),
	('artists', 2507806479805615516),
	('release', 812395350416975850);
CREATE INDEX artists_artist_id_idx ON ONLY recsys.artists USING btree (artist_id);
CREATE INDEX _recsys_artists_ddd230e3_artist_id_idx ON recsys._recsys_artists_ddd230e3 USING btree (artist_id);
CREATE INDEX lists_user_id_idx ON ONLY recsys.lists USING btree (user_id);
CREATE INDEX _recsys_lists_5648a604_user_id_idx ON recsys._recsys_lists_5648a604 USING btree (user_id);
CREATE INDEX release_run_id_idx ON ONLY recsys.release USING btree (run_id);
CREATE INDEX _recsys_release_20134042_run_id_idx ON recsys._recsys_release_20134042 USING btree (run_id);
ALTER INDEX recsys.artists_artist_id_idx ATTACH PARTITION recsys._recsys_artists_ddd230e3_artist_id_idx;
ALTER INDEX recsys.lists_user_id_idx ATTACH PARTITION recsys._recsys_lists_5648a604_user_id_idx;
ALTER INDEX recsys.release_run_id_idx ATTACH PARTITION recsys._recsys_release_20134042_run_id_idx;
