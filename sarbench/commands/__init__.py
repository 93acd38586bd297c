"""One module for each command. `sarbench.cli` imports only the one that is run."""
