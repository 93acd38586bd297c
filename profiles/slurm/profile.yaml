# snakemake --profile profiles/slurm [--config preset=smoke 'slurm={partition: gpu, gpus: 1}']
# Each rule's requests come from the config key `slurm`: see docs/cluster.md.
executor: slurm
snakefile: workflow/slurm.smk
jobs: 50
cores: all
# The result folder is on a shared file system, where a node's writes may be slow to show.
latency-wait: 60
