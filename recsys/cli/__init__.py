"""The command line: thin calls into the library, each importing only what it uses."""
