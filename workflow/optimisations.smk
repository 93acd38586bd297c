"""A study of its own, which the report takes in: `snakemake --cores all optimisations`."""


rule optimisations:
    """Tune and time the OpenCL ladder on every device. It needs no other record."""
    threads: workflow.cores
    resources:
        **ALONE,
    shell:
        "{JOB:q} optimisations"


rule optimisation_builds:
    """The part of that study that may share the machine: its datasets and its compiling."""
    threads: workflow.cores
    shell:
        "{JOB:q} optimisation_builds"
