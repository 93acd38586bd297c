"""The rules that write records. Each matches only those that are still missing."""


rule check:
    input:
        lambda wildcards: schedule.inputs(wildcards.record),
    output:
        "{record}",
    wildcard_constraints:
        record=schedule.pending([0]),
    params:
        lambda wildcards: schedule.arguments(wildcards.record),
    priority: 1
    threads: lambda wildcards: schedule.check_threads(wildcards.record, workflow.cores)
    resources:
        **ON_GPU,
    shell:
        "{JOB:q} check {params[0]:q} {threads}"


rule picture:
    input:
        ancient(schedule.picture_inputs),
    output:
        "pictures/{name}.npz",
    resources:
        **ON_GPU,
    shell:
        "{JOB:q} picture"


rule time:
    input:
        lambda wildcards: schedule.inputs(wildcards.record),
    output:
        "{record}",
    wildcard_constraints:
        record=schedule.pending(range(1, plan.run.rounds + 1)),
    params:
        lambda wildcards: schedule.arguments(wildcards.record),
    priority: lambda wildcards: schedule.priority(wildcards.record)
    threads: workflow.cores  # so that no other job runs beside it
    resources:
        **ALONE,
    shell:
        "{JOB:q} round {params[0]:q}"


rule trace:
    input:
        lambda wildcards: schedule.inputs(wildcards.record),
    output:
        "{record}",
    wildcard_constraints:
        record=schedule.missing(plan.run.trace_paths),
    params:
        lambda wildcards: schedule.arguments(wildcards.record),
    priority: lambda wildcards: schedule.priority(wildcards.record)
    threads: workflow.cores
    resources:
        **ALONE,
    shell:
        "{JOB:q} trace {params[0]:q}"


rule ceilings:
    input:
        schedule.checks,
    output:
        "{record}",
    wildcard_constraints:
        record=schedule.missing(plan.run.ceilings.values()),
    threads: workflow.cores
    resources:
        **ALONE,
    shell:
        "{JOB:q} ceilings {output:q}"
