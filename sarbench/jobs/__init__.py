"""The jobs of the workflow. Each runs in the result folder, in a process of its own."""
