"""The study under Slurm, as `--profile profiles/slurm` starts it."""

config.setdefault("slurm", {})


include: "../Snakefile"


workflow.default_target = "all"  # an included file sets none


# These only read records.
localrules:
    all,
    checks,
    records,
    report,
