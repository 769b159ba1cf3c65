# The DCA paper. Figure 1: the spectrum's error against the lag cutoff.


use rule simulate as simulate_dca_cutoff_error with:
    output:
        f"{OUT}/trials/dca_cutoff_error/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/dca_cutoff_error/{BATCH}.log",
    params:
        job=trials(
            "lagspec.papers.dca.spectrum_error.experiment:error_by_cutoff",
            name="dca_cutoff_error",
            grid=SIMULATIONS["dca_cutoff_error"],
            seed=config["seed"],
        ),


use rule simulate as simulate_dca_best_cutoff with:
    output:
        f"{OUT}/trials/dca_best_cutoff/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/dca_best_cutoff/{BATCH}.log",
    params:
        job=trials(
            "lagspec.papers.dca.spectrum_error.experiment:best_cutoff",
            name="dca_best_cutoff",
            grid=SIMULATIONS["dca_best_cutoff"],
            seed=config["seed"],
        ),


use rule summarise as summarise_dca_spectrum_error with:
    input:
        batches=batches("dca_cutoff_error", "dca_best_cutoff"),
    output:
        f"{OUT}/tables/dca_spectrum_error.csv",
    log:
        f"{OUT}/logs/summarise/dca_spectrum_error.log",
    localrule: True
    params:
        job=job("lagspec.papers.trials:spread"),


use rule draw as draw_dca_spectrum_error with:
    input:
        table=f"{OUT}/tables/dca_spectrum_error.csv",
    output:
        **figure("dca_spectrum_error"),
    log:
        f"{OUT}/logs/figure/dca_spectrum_error.log",
    params:
        job=job("lagspec.papers.dca.spectrum_error.drawing:draw"),


# Figures 2 and 3: the subspace distance and the information loss of the same fits.


use rule simulate as simulate_dca_accuracy with:
    output:
        f"{OUT}/trials/dca_accuracy/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/dca_accuracy/{BATCH}.log",
    params:
        job=trials(
            "lagspec.papers.dca.accuracy.experiment:on_paper_model",
            name="dca_accuracy",
            grid=SIMULATIONS["dca_accuracy"],
            seed=config["seed"],
        ),


use rule summarise as summarise_dca_subspace_distance with:
    input:
        batches=batches("dca_accuracy"),
    output:
        f"{OUT}/tables/dca_subspace_distance.csv",
    log:
        f"{OUT}/logs/summarise/dca_subspace_distance.log",
    localrule: True
    params:
        job=job("lagspec.papers.trials:spread", metrics=["distance"]),


use rule draw as draw_dca_subspace_distance with:
    input:
        table=f"{OUT}/tables/dca_subspace_distance.csv",
    output:
        **figure("dca_subspace_distance"),
    log:
        f"{OUT}/logs/figure/dca_subspace_distance.log",
    params:
        job=job("lagspec.papers.dca.accuracy.drawing:draw_distance"),


use rule summarise as summarise_dca_information_loss with:
    input:
        batches=batches("dca_accuracy"),
    output:
        f"{OUT}/tables/dca_information_loss.csv",
    log:
        f"{OUT}/logs/summarise/dca_information_loss.log",
    localrule: True
    params:
        job=job("lagspec.papers.trials:spread", metrics=["loss"]),


use rule draw as draw_dca_information_loss with:
    input:
        table=f"{OUT}/tables/dca_information_loss.csv",
    output:
        **figure("dca_information_loss"),
    log:
        f"{OUT}/logs/figure/dca_information_loss.log",
    params:
        job=job("lagspec.papers.dca.accuracy.drawing:draw_loss"),


# Figures 4 and 5: each cohort of ADHD-200 as a series over age.


NIFTI_FOLDER = {"nifti": config["adhd"]["nifti_folder"]}


rule adhd_medians:
    """Each subject's age and median image."""
    input:
        lambda wildcards: fetched(wildcards.cohort),
    output:
        f"{OUT}/work/adhd_{{cohort}}.parquet",
    log:
        f"{OUT}/logs/adhd_medians/{{cohort}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=3000,
        runtime=60,
    params:
        job=lambda wildcards: job(
            "lagspec.data.adhd:medians", cohort=wildcards.cohort, folder=NIFTI_FOLDER.get(wildcards.cohort)
        ),
        images=lambda wildcards: data_stamp([NIFTI_FOLDER["nifti"]]) if wildcards.cohort == "nifti" else None,
        untracked=cache,
    script:
        SCRIPT


rule adhd:
    """The spectrum over age, and prediction from it."""
    input:
        subjects=rules.adhd_medians.output[0],
    output:
        spectrum=f"{OUT}/tables/dca_adhd_spectrum_{{cohort}}.csv",
        prediction=f"{OUT}/tables/dca_adhd_prediction_{{cohort}}.csv",
    log:
        f"{OUT}/logs/adhd/{{cohort}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=lambda wildcards: job(
            "lagspec.papers.dca.adhd.experiment:study",
            cohort=wildcards.cohort,
            seed=config["seed"],
            splits=config["adhd"]["splits"],
            sigma=config["adhd"]["sigma"],
            q=config["adhd"]["q"],
            s=config["adhd"]["s"],
            cutoff=config["adhd"]["cutoff"],
            n_frequencies=config["adhd"]["n_frequencies"],
        ),
    script:
        SCRIPT


use rule draw as draw_dca_adhd_spectrum with:
    input:
        table=f"{OUT}/tables/dca_adhd_spectrum_{{cohort}}.csv",
    output:
        **figure("dca_adhd_spectrum_{cohort}"),
    log:
        f"{OUT}/logs/figure/dca_adhd_spectrum_{{cohort}}.log",
    params:
        job=job("lagspec.papers.dca.adhd.drawing:draw_spectrum"),


use rule draw as draw_dca_adhd_prediction with:
    input:
        table=f"{OUT}/tables/dca_adhd_prediction_{{cohort}}.csv",
    output:
        **figure("dca_adhd_prediction_{cohort}"),
    log:
        f"{OUT}/logs/figure/dca_adhd_prediction_{{cohort}}.log",
    params:
        job=job("lagspec.papers.dca.adhd.drawing:draw_prediction"),


# Our own figure: series that follow the factors with delays.


use rule simulate as simulate_dca_delays_by_d with:
    output:
        f"{OUT}/trials/dca_delays_by_d/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/dca_delays_by_d/{BATCH}.log",
    params:
        job=trials(
            "lagspec.papers.dca.delayed_loadings.experiment:on_delayed_model",
            name="dca_delays_by_d",
            grid=SIMULATIONS["dca_delays_by_d"],
            seed=config["seed"],
        ),


use rule simulate as simulate_dca_delays_by_T with:
    output:
        f"{OUT}/trials/dca_delays_by_T/{BATCH}.parquet",
    log:
        f"{OUT}/logs/simulate/dca_delays_by_T/{BATCH}.log",
    params:
        job=trials(
            "lagspec.papers.dca.delayed_loadings.experiment:on_delayed_model",
            name="dca_delays_by_T",
            grid=SIMULATIONS["dca_delays_by_T"],
            seed=config["seed"],
        ),


use rule summarise as summarise_dca_delayed_loadings with:
    input:
        batches=batches("dca_delays_by_d", "dca_delays_by_T"),
    output:
        f"{OUT}/tables/dca_delayed_loadings.csv",
    log:
        f"{OUT}/logs/summarise/dca_delayed_loadings.log",
    localrule: True
    params:
        job=job("lagspec.papers.trials:spread"),


use rule draw as draw_dca_delayed_loadings with:
    input:
        table=f"{OUT}/tables/dca_delayed_loadings.csv",
    output:
        **figure("dca_delayed_loadings"),
    log:
        f"{OUT}/logs/figure/dca_delayed_loadings.log",
    params:
        job=job("lagspec.papers.dca.delayed_loadings.drawing:draw"),


# Our own figure: the subjects' resting-state series.


rule adhd_compression:
    """Compression of the subjects' own series."""
    input:
        lambda wildcards: fetched("power264"),
    output:
        f"{OUT}/tables/dca_adhd_compression.csv",
    log:
        f"{OUT}/logs/adhd_compression.log",
    priority: LONG_JOB
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=15,
    params:
        job=job("lagspec.papers.dca.compression.experiment:study", seed=config["seed"], **config["adhd"]["compression"]),
        untracked=cache,
    script:
        SCRIPT


use rule draw as draw_dca_adhd_compression with:
    input:
        table=f"{OUT}/tables/dca_adhd_compression.csv",
    output:
        **figure("dca_adhd_compression"),
    log:
        f"{OUT}/logs/figure/dca_adhd_compression.log",
    params:
        job=job("lagspec.papers.dca.compression.drawing:draw"),


# Our own table: lagged edges that the subjects share.


rule adhd_group_edges:
    """The controls' group network, and checks of it on rearranged scans."""
    input:
        lambda wildcards: fetched("aal116"),
    output:
        f"{OUT}/tables/dca_adhd_group_edges.csv",
    log:
        f"{OUT}/logs/adhd_group_edges.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        job=job(
            "lagspec.papers.dca.group_edges.experiment:study", seed=config["seed"], runs=config["adhd"]["network_runs"]
        ),
        untracked=cache,
    script:
        SCRIPT
