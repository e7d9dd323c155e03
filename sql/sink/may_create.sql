-- PostgreSQL. Whether this role may create tables in the schema; no row if there is no such schema.
SELECT has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE')
FROM pg_namespace WHERE nspname = :schema
