"""The study: snakemake --cores all [--config preset=smoke frameworks=cupy,jax data=DIR out=DIR]"""


include: "workflow/setup.smk"


workdir: plan.out


onstart:
    with refusing():
        plan.write()


rule all:
    input:
        "report.html",
        "paper.pdf",
        "measurements.csv",
        # Snakemake would not make a deleted record again for a report that exists.
        schedule.results,
    shell:
        "{JOB:q} summary"


rule build:
    output:
        touch(f"{READY}/build-{{name}}"),
    params:
        lambda wildcards: schedule.builds[wildcards.name],
    priority: 2
    resources:
        **ON_CPU,
    shell:
        "{JOB:q} build {params[0]:q}"


rule datasets:
    output:
        touch(f"{READY}/datasets-{{name}}"),
    params:
        lambda wildcards: schedule.datasets[wildcards.name],
    priority: 3
    resources:
        **ON_CPU,
    shell:
        "{JOB:q} datasets {params[0]:q}"


rule tools:
    output:
        touch(f"{READY}/tools-{{name}}"),
    params:
        lambda wildcards: schedule.tools[wildcards.name],
    priority: 2
    resources:
        **ON_CPU,
    shell:
        "{JOB:q} tools {params[0]:q}"


include: "workflow/measure.smk"
include: "workflow/targets.smk"
include: "workflow/optimisations.smk"


rule report:
    input:
        schedule.results,
        source_files((PACKAGE / "analysis").resolve()),
        source_files(STUDY / "paper"),
        sorted(plan.out.glob("validation/*/study.json")),
        sorted(plan.out.glob("optimisations/study.json")),
    output:
        "measurements.csv",
        "report.html",
        "paper.pdf",
    params:
        plan=schedule.digest,
    shell:
        "{JOB:q} report"
