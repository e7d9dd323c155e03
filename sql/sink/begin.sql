-- PostgreSQL. Settings until the transaction ends, in place of the role's. Those that the server's
-- version lacks are passed over.
SELECT set_config(name, value, true)
FROM (VALUES
    ('search_path', quote_ident(:schema)),
    ('statement_timeout', '0'),
    ('transaction_timeout', '0'),
    ('lock_timeout', :wait_ms),
    ('idle_in_transaction_session_timeout', '10min'),
    -- A policy that applies to this role is then an error, and does not hide rows from DELETE.
    ('row_security', 'off'),
    -- For a quick ANALYZE.
    ('default_statistics_target', '20')
) AS wanted (name, value)
WHERE current_setting(name, true) IS NOT NULL
