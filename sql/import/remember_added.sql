INSERT INTO imported_files (table_name, digest, imported_at)
VALUES ('listens', ?, timezone('UTC', now()));
