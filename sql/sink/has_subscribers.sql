-- PostgreSQL. Whether a publication may cover the schema's tables, and the database has a
-- subscriber, connected or not.
SELECT EXISTS (
    SELECT FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput'
) AND (
    EXISTS (SELECT FROM pg_publication WHERE puballtables)
    OR EXISTS (SELECT FROM pg_publication_tables WHERE schemaname = :schema)
)
