# The cases of the benchmark target: d series, n or T rows, and the share of non-zeros and the rank of the truth.

benchmark:
  threads: [1, 2]
  jobs:
    given_alpha:
      - {d: 100, n: 1000, density: 0.35, lags: 1}
      - {d: 100, n: 60, density: 0.02, lags: 1}
      - {d: 100, n: 1000, density: 0.02, lags: 4}
      - {d: 150, n: 300, density: 0.2, lags: 4}
      - {d: 600, n: 300, density: 0.3, lags: 1}
      - {d: 500, n: 2000, density: 0.35, lags: 1}
      - {d: 500, n: 250, density: 0.02, lags: 1}
      - {d: 500, n: 3000, density: 0.05, lags: 4}
      - {d: 1000, n: 2000, density: 0.05, lags: 1}
      - {d: 1000, n: 500, density: 0.005, lags: 4}
      - {d: 2000, n: 1000, density: 0.005, lags: 1}
      - {d: 2000, n: 4000, density: 0.005, lags: 1}
      - {d: 2000, n: 4000, density: 0.35, lags: 1}
      - {d: 250, n: 9000, density: 0.03, lags: 1}
    given_alpha_real:
      - {panel: fred_md_2019, density: 0.05, lags: 1}
      - {panel: fred_md_2019, density: 0.05, lags: 12}
      - {panel: fred_qd_2019, density: 0.05, lags: 4}
      - {panel: indices, density: 0.05, lags: 10}
    given_radius:
      - {d: 100, n: 1000, density: 0.35}
      - {d: 100, n: 1500, density: 0.35}
      - {d: 100, n: 2000, density: 0.35}
      - {d: 500, n: 5000, density: 0.05}
    low_rank:
      - {d: 100, n: 1000, rank: 2}
      - {d: 1000, n: 5000, rank: 5}
      - {d: 100, n: 2000, density: 0.35, rank: 2}
      - {d: 300, n: 3000, density: 0.05, rank: 3}
      - {d: 1000, n: 5000, density: 0.01, rank: 5}
    self_tuned:
      - {d: 100, n: 1000, density: 0.05}
      - {d: 100, n: 1000, density: 0.35}
      - {d: 200, n: 150, density: 0.01}
      - {d: 500, n: 2000, density: 0.01}
      - {d: 200, n: 1000, density: 0.02, lags: 4}
      - {d: 1000, n: 1000, density: 0.005}
      - {d: 60, n: 500, density: 0.08, lags: 2}
      - {d: 140, n: 3000, density: 0.04, lags: 3}
    self_tuned_real:
      - {panel: fred_md_2019, lags: 4}
      - {panel: fred_qd_2019, lags: 4}
      - {panel: indices, lags: 10}
    default_to_sparse:
      - {d: 100, n: 1000}
      - {d: 500, n: 2000}
      - {d: 1000, n: 1000}
      - {panel: fred_md_2019}
      - {panel: fred_qd_2019}
      - {panel: indices}
    group_tuned:
      - {d: 100, n: 1000, density: 0.05, lags: 4}
      - {d: 200, n: 400, density: 0.01, lags: 3}
      - {d: 400, n: 2000, density: 0.01, lags: 2}
      - {d: 50, n: 700, density: 0.06, lags: 8}
    dynamic_pca:
      - {d: 264, T: 2000, q: 2, s: 20}
      - {d: 1000, T: 2000, q: 2, s: 20}
    robust_pca:
      - {size: 1000, rank: 5}
      - {size: 1000, rank: 10}
      - {size: 1000, rank: 20}
      - {size: 1000, rank: 50}
      - {size: 2000, rank: 50}
      - {size: 5000, rank: 5}
      - {size: 5000, rank: 50}
    video:
      - {frames: 1699}
    # Shapes that were first run once the code was final.
    given_alpha_unseen:
      - {d: 40, n: 400, density: 0.1, lags: 6}
      - {d: 330, n: 700, density: 0.12, lags: 2}
      - {d: 170, n: 6500, density: 0.07, lags: 1}
      - {d: 1400, n: 350, density: 0.04, lags: 1}
    self_tuned_unseen:
      - {d: 75, n: 350, density: 0.05, lags: 3}
      - {d: 320, n: 600, density: 0.03}
      - {d: 230, n: 2500, density: 0.02, lags: 2}
    group_tuned_unseen:
      - {d: 70, n: 900, density: 0.04, lags: 6}
      - {d: 260, n: 900, density: 0.015, lags: 2}
    robust_pca_unseen:
      - {size: 1400, rank: 12}
      - {size: 3300, rank: 33}
  # Calls with no peer. Each kind is a function in benchmarks/speed/large.py or commands.py, and each case a job.
  # A panel or a cohort is real, and all else is simulated.
  large:
    var_fit:
      wide: {d: 5000, n: 1000}
      wide_lasso: {d: 5000, n: 1000, structure: sparse}
      long: {d: 10, n: 2000000}
      long_with_gaps: {d: 20, n: 200000, missing: 0.01}
      persistent_groups: {d: 200, n: 1000, structure: group-sparse, lags: 4, own_lag: 0.95}
    panel_fit:
      sparse_and_low_rank: {panel: fred_md_2019, structure: sparse+low-rank, lags: 4}
    var_calls:
      fred_md: {panel: fred_md_2019, lags: auto}
      markets: {panel: markets, lags: auto}
      eeg: {panel: eeg, lags: 8}
      usual: {d: 100, n: 1000}
      tenfold_series: {d: 1000, n: 1000}
      tenfold_rows: {d: 100, n: 10000}
      gaps: {d: 20, n: 20000, missing: 0.01}
    group_calls:
      adhd: {cohort: aal116}
      tenfold_series: {d: 1160, n: 170, subjects: 48}
    analyze:
      fred_md: {panel: fred_md_2019}
      usual: {d: 100, n: 1000}
      tenfold_series: {d: 1000, n: 1000}
      tenfold_rows: {d: 100, n: 10000}
      long: {d: 5, n: 2000000}
    workflow:
      markets: {panel: markets}
      usual: {d: 100, n: 1000}
      tenfold_rows: {d: 100, n: 10000}
    pca_calls:
      wide: {d: 10000, T: 2000, sizes: given}
      wider: {d: 20000, T: 2000, sizes: given}
      wider_and_longer: {d: 20000, T: 4000, sizes: given}
      wider_on_auto: {d: 20000, T: 2000, sizes: auto}
    component_calls:
      fred_md: {panel: fred_md_2019}
      eeg: {panel: eeg}
      adhd: {cohort: power264, subjects: 9}
      adhd_tenfold: {cohort: power264, subjects: 90}
    video_calls:
      highway: {frames: 1699}

# The calibration target. Its scenarios are the modules of benchmarks/calibration.
calibration:
  areas: null          # a list of those modules' names, or null for all
  trials: null         # the runs of every scenario, or null for each one's own number

# The cases of the accuracy target. benchmarks/accuracy.py describes each design.
accuracy:
  sparse_error:
    trials: 20
    cases:
      - {d: 80, n: 600, density: 0.05, entries: even}
      - {d: 150, n: 1500, density: 0.02, entries: even}
      - {d: 160, n: 120, density: 0.01, entries: even}
      - {d: 160, n: 120, density: 0.02, entries: even}
      - {d: 80, n: 600, density: 0.05, entries: gaussian}
      - {d: 150, n: 1500, density: 0.02, entries: gaussian}
      - {d: 160, n: 120, density: 0.01, entries: gaussian}
      - {d: 160, n: 120, density: 0.02, entries: gaussian}
      - {d: 100, n: 1000, density: 0.35, entries: gaussian}
  low_rank_error:
    trials: 20
    cases:
      - {d: 70, n: 900, rank: 3, density: 0}
      - {d: 70, n: 1500, rank: 2, density: 0.05}
      - {d: 100, n: 2000, rank: 2, density: 0.35}
  inference:
    trials: 100
    cases:
      - {d: 50, n: 500, density: 0.04, noise: gaussian}
      - {d: 50, n: 500, density: 0.04, noise: garch}
      - {d: 50, n: 500, density: 0.04, noise: correlated}
      - {d: 160, n: 120, density: 0.01, noise: gaussian}
      - {d: 160, n: 120, density: 0.01, noise: garch}
      - {d: 160, n: 120, density: 0.01, noise: correlated}
  components:
    trials: 50
    cases:
      - {model: paper, T: 500, settings: given}
      - {model: paper, T: 1000, settings: auto}
      - {model: delayed, T: 1000, settings: given}
      - {model: delayed, T: 1000, settings: auto}
      - {model: delayed, T: 1000, settings: standardised}
  recovery:
    trials: 20
    cases: [{noise: 0}, {noise: 0.001}, {noise: 0.01}, {noise: 0.1}, {noise: 1}]
