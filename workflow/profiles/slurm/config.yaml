# Add your site's settings on the command line, as in --default-resources slurm_partition=short slurm_account=lab.
executor: slurm
keep-going: true
jobs: 50
local-cores: 2
latency-wait: 60
# Jobs of a few seconds are submitted several at a time. Downloads are local rules, and run on the submitting host.
group-components: [simulations=8, figures=8]
# With this many cores to a submission, a group's jobs run in turn, so that it fits a small node.
cores: 2
