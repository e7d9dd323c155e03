"""New lists for the users who have changed, from the models of the live release."""
