"""Records in, tables out; tables in, figures and report out. Nothing here imports a framework."""
