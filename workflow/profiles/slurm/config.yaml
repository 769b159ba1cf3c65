# Add your site's settings on the command line, as in --default-resources slurm_partition=short slurm_account=lab.
executor: slurm
keep-going: true
jobs: 50
cores: 2  # the most that one job asks for; only the benchmark uses more than one
local-cores: 2
latency-wait: 60
# Do not bundle jobs with group-components. Snakemake 9.27 regroups them whenever a download ends, and may then submit a
# bundle before its inputs exist, and run only a part of it.
