"""One HTML file on the data, the models and past runs."""
