# The VAR slides. The first table: a sparse transition matrix.


use rule simulate as simulate_var_sparse with:
    output:
        f"{OUT}/trials/var_sparse/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/var_sparse/{BATCH}.log",
    params:
        job=trials(
            "lagspec.papers.var.tables.experiment:sparse",
            name="var_sparse",
            grid=SIMULATIONS["var_sparse"],
            seed=config["seed"],
        ),


use rule summarise as summarise_var_sparse with:
    input:
        batches=batches("var_sparse"),
    output:
        f"{OUT}/tables/var_sparse.csv",
    log:
        f"{OUT}/logs/summarise/var_sparse.log",
    localrule: True
    params:
        job=job("lagspec.papers.var.tables.layout:comparison"),


# The second table: sparse plus low rank. Its trials wait for the pilot.


use rule simulate as simulate_fnsl_pilot with:
    output:
        f"{OUT}/trials/fnsl_pilot/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/fnsl_pilot/{BATCH}.log",
    priority: LONG_JOB
    params:
        job=trials(
            "lagspec.papers.var.tables.experiment:pilot",
            name="fnsl_pilot",
            grid=SIMULATIONS["fnsl_pilot"],
            seed=config["seed"],
        ),


use rule summarise as summarise_fnsl_pilot with:
    input:
        batches=batches("fnsl_pilot"),
    output:
        f"{OUT}/tables/fnsl_pilot.csv",
    log:
        f"{OUT}/logs/summarise/fnsl_pilot.log",
    priority: LONG_JOB
    localrule: True
    params:
        job=job("lagspec.papers.trials:spread"),


use rule simulate as simulate_var_sparse_low_rank with:
    input:
        pilot=f"{OUT}/tables/fnsl_pilot.csv",
    output:
        f"{OUT}/trials/var_sparse_low_rank/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/var_sparse_low_rank/{BATCH}.log",
    priority: LONG_JOB
    params:
        job=trials(
            "lagspec.papers.var.tables.experiment:sparse_low_rank",
            name="var_sparse_low_rank",
            grid=SIMULATIONS["var_sparse_low_rank"],
            seed=config["seed"],
        ),


use rule summarise as summarise_var_sparse_low_rank with:
    input:
        batches=batches("var_sparse_low_rank"),
    output:
        f"{OUT}/tables/var_sparse_low_rank.csv",
    log:
        f"{OUT}/logs/summarise/var_sparse_low_rank.log",
    localrule: True
    params:
        job=job("lagspec.papers.var.tables.layout:comparison"),


# A table as Markdown and LaTeX.
use rule summarise as typeset with:
    input:
        table=f"{OUT}/tables/{{table}}.csv",
    output:
        md=f"{OUT}/tables/{{table}}.md",
        tex=f"{OUT}/tables/{{table}}.tex",
    log:
        f"{OUT}/logs/typeset/{{table}}.log",
    localrule: True
    params:
        job=job("lagspec.report.text:typeset"),


# The two convergence figures.


use rule simulate as simulate_var_low_rank_convergence with:
    output:
        f"{OUT}/trials/var_low_rank_convergence/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/var_low_rank_convergence/{BATCH}.log",
    params:
        job=trials(
            "lagspec.papers.var.convergence.experiment:low_rank",
            name="var_low_rank_convergence",
            grid=SIMULATIONS["var_low_rank_convergence"],
            seed=config["seed"],
        ),


use rule summarise as summarise_var_low_rank_convergence with:
    input:
        batches=batches("var_low_rank_convergence"),
    output:
        f"{OUT}/tables/var_low_rank_convergence.csv",
    log:
        f"{OUT}/logs/summarise/var_low_rank_convergence.log",
    localrule: True
    params:
        job=job("lagspec.papers.trials:spread"),


use rule draw as draw_var_low_rank_convergence with:
    input:
        table=f"{OUT}/tables/var_low_rank_convergence.csv",
    output:
        **figure("var_low_rank_convergence"),
    log:
        f"{OUT}/logs/figure/var_low_rank_convergence.log",
    params:
        job=job("lagspec.papers.var.convergence.drawing:draw", rescaled="n / (r d)"),


use rule simulate as simulate_var_sparse_low_rank_convergence with:
    output:
        f"{OUT}/trials/var_sparse_low_rank_convergence/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/var_sparse_low_rank_convergence/{BATCH}.log",
    params:
        job=trials(
            "lagspec.papers.var.convergence.experiment:sparse_low_rank",
            name="var_sparse_low_rank_convergence",
            grid=SIMULATIONS["var_sparse_low_rank_convergence"],
            seed=config["seed"],
        ),


use rule summarise as summarise_var_sparse_low_rank_convergence with:
    input:
        batches=batches("var_sparse_low_rank_convergence"),
    output:
        f"{OUT}/tables/var_sparse_low_rank_convergence.csv",
    log:
        f"{OUT}/logs/summarise/var_sparse_low_rank_convergence.log",
    localrule: True
    params:
        job=job("lagspec.papers.trials:spread"),


use rule draw as draw_var_sparse_low_rank_convergence with:
    input:
        table=f"{OUT}/tables/var_sparse_low_rank_convergence.csv",
    output:
        **figure("var_sparse_low_rank_convergence"),
    log:
        f"{OUT}/logs/figure/var_sparse_low_rank_convergence.log",
    params:
        job=job("lagspec.papers.var.convergence.drawing:draw", rescaled="n / (s log d + r d)"),


# The two corollaries.


use rule simulate as simulate_var_corollaries with:
    output:
        f"{OUT}/trials/var_corollaries/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/var_corollaries/{BATCH}.log",
    params:
        job=trials(
            "lagspec.papers.var.corollaries.experiment:corollaries",
            name="var_corollaries",
            grid=SIMULATIONS["var_corollaries"],
            seed=config["seed"],
        ),


use rule summarise as summarise_var_corollaries with:
    input:
        batches=batches("var_corollaries"),
    output:
        f"{OUT}/tables/var_corollaries.csv",
    log:
        f"{OUT}/logs/summarise/var_corollaries.log",
    localrule: True
    params:
        job=job("lagspec.papers.trials:spread"),


use rule draw as draw_var_corollaries with:
    input:
        table=f"{OUT}/tables/var_corollaries.csv",
    output:
        **figure("var_corollaries"),
    log:
        f"{OUT}/logs/figure/var_corollaries.log",
    params:
        job=job("lagspec.papers.var.corollaries.drawing:draw"),


# Stock returns.


PRICE_FILES = {"sp500": "sp500/stockdata.rda", "yahoo": "sp500/yahoo_{start}_{end}.parquet".format(**config["sp500"])}


rule sp500:
    """Transition matrices and networks of log returns."""
    input:
        lambda wildcards: fetched(PRICES),
    output:
        coefficients=f"{OUT}/tables/var_sp500.csv",
        stocks=f"{OUT}/tables/var_sp500_stocks.csv",
        scores=f"{OUT}/tables/var_sp500_scores.csv",
        network=f"{OUT}/tables/var_sp500_network.csv",
        changes=f"{OUT}/tables/var_sp500_changes.csv",
    log:
        f"{OUT}/logs/sp500.log",
    # In a new install it compiles the VAR's solver, which the later jobs would otherwise do too.
    priority: LONG_JOB
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        job=job(
            "lagspec.papers.var.sp500.experiment:study", file=PRICE_FILES[PRICES], density=config["sp500"]["density"]
        ),
        untracked=cache,
    script:
        SCRIPT


use rule draw as draw_var_sp500 with:
    input:
        table=f"{OUT}/tables/var_sp500.csv",
        stocks=rules.sp500.output.stocks,
        scores=rules.sp500.output.scores,
    output:
        **figure("var_sp500"),
    log:
        f"{OUT}/logs/figure/var_sp500.log",
    params:
        job=job("lagspec.papers.var.sp500.drawing:draw"),


# The Highway video.


rule highway:
    """The video's background, scored against the masks."""
    input:
        lambda wildcards: fetched("highway"),
    output:
        scores=f"{OUT}/tables/highway.csv",
        pictures=f"{OUT}/work/highway.npz",
    log:
        f"{OUT}/logs/highway.log",
    priority: LONG_JOB
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        job=job("lagspec.papers.var.highway.experiment:study", **config["highway"]),
        untracked=cache,
    script:
        SCRIPT


use rule draw as draw_highway with:
    input:
        table=f"{OUT}/tables/highway.csv",
        pictures=rules.highway.output.pictures,
    output:
        **figure("highway"),
    log:
        f"{OUT}/logs/figure/highway.log",
    params:
        job=job("lagspec.papers.var.highway.drawing:draw"),


# Our own figure: self-tuned fits beside the true radii.


use rule simulate as simulate_var_tuning with:
    output:
        f"{OUT}/trials/var_tuning/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/var_tuning/{BATCH}.log",
    params:
        job=trials(
            "lagspec.papers.var.tuning.experiment:against_oracle",
            name="var_tuning",
            grid=SIMULATIONS["var_tuning"],
            seed=config["seed"],
        ),


use rule summarise as summarise_var_tuning with:
    input:
        batches=batches("var_tuning"),
    output:
        f"{OUT}/tables/var_tuning.csv",
    log:
        f"{OUT}/logs/summarise/var_tuning.log",
    localrule: True
    params:
        job=job("lagspec.papers.trials:spread"),


use rule draw as draw_var_tuning with:
    input:
        table=f"{OUT}/tables/var_tuning.csv",
    output:
        **figure("var_tuning"),
    log:
        f"{OUT}/logs/figure/var_tuning.log",
    params:
        job=job("lagspec.papers.var.tuning.drawing:draw"),
