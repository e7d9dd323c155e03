-- The state of each release, in the order in which they first went live. That is by number, except
-- that a promoted preview follows all that existed when it was promoted.
SELECT run_id, state,
       coalesce((manifest ->> '$.preview.position')::INTEGER[], [run_id, 0]) AS position
FROM release_ledger
ORDER BY position
