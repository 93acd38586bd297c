"""A study of its own, which the report takes in: `snakemake --cores all optimisations`."""


rule optimisations:
    """Tune and time the OpenCL ladder on every device. It needs no other record."""
    threads: workflow.cores
    resources:
        **ALONE,
    shell:
        "{JOB:q} optimisations"
