# Snakemake finds this beside the Snakefile. A dataset that fails must not cost the others their results.
keep-going: true
# The default scheduler starts a solver whenever a job ends, and a core waits for it.
scheduler: greedy
