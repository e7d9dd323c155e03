-- The entries of a matrix, and perhaps their times. Rows with an id that has no position drop out.
SELECT u.position AS row, o.position AS "column", value::FLOAT AS value {time}
FROM ({entries}) AS entries(user_id, other_id, value)
JOIN user_positions u ON u.id = user_id
JOIN {kind}_positions o ON o.id = other_id
