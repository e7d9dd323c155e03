-- What was added to the old table is no longer in the new one.
DELETE FROM imported_files WHERE table_name = '{table}';
DELETE FROM {table};
INSERT INTO {table} BY NAME FROM incoming;
