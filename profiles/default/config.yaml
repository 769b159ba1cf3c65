# Snakemake finds this beside the Snakefile. A dataset that fails must not cost the others their results.
keep-going: true
