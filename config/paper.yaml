# The grids of size=paper. A simulation runs `trials` trials at every combination of d (series) with T or n (rows),
# `batch` trials to a job. q is the number of factors, and s the number of series that load on them.

simulations:
  # max_cutoff is the largest lag tried.
  dca_cutoff_error: {d: [100, 150, 200], T: [100000], q: 5, s: 10, max_cutoff: 30, trials: 4, batch: 4}
  dca_best_cutoff: {d: [100], T: [1000, 3000, 10000, 30000, 100000], q: 5, s: 10, max_cutoff: 30, trials: 20, batch: 20}
  dca_accuracy: {d: [100, 150, 200], T: [500, 1000, 2000, 3500, 5000], q: 5, s: 10, trials: 10, batch: 10}
  dca_delays_by_d: {d: [50, 100, 200, 400], T: [1000], q: 2, s: 20, trials: 10, batch: 10}
  dca_delays_by_T: {d: [100], T: [250, 500, 1000, 2000], q: 2, s: 20, trials: 10, batch: 10}
  # density is the share of non-zeros in the sparse part, and rank that of the low-rank part.
  var_sparse: {d: [100], n: [1000, 1500, 2000], density: 0.35, trials: 100, batch: 100}
  var_sparse_low_rank: {d: [100], n: [1500, 2000, 2500], density: 0.35, rank: 2, trials: 100, batch: 100}
  fnsl_pilot: {d: [100], n: [2000], density: 0.35, rank: 2, trials: 5, batch: 5}
  # The first `iterations` steps are traced at d = trace_d.
  var_low_rank_convergence:
    {d: [40, 70, 100], n: [1000, 2000, 4000, 8000], rank: 2, iterations: 40, trace_d: 70, trials: 20, batch: 20}
  var_sparse_low_rank_convergence:
    {d: [40, 70, 100], n: [1000, 2000, 4000, 8000], rank: 2, iterations: 60, trace_d: 70, trials: 20, batch: 20}
  var_corollaries: {d: [50], n: [1000, 2000, 4000, 8000], rank: 2, iterations: 50, trials: 20, batch: 20}
  var_tuning: {d: [100], n: [250, 1000, 4000], trials: 10, batch: 10}

adhd:
  splits: 10           # random splits into training and test subjects
  network_runs: 100    # repeats of each check of the group network
  # On the seeds' own series: splits, how many subjects, the numbers of components, and the seeds in use.
  compression: {splits: 3, subjects: 96, components: [1, 4, 16], s: 64}

highway:
  mask_step: 1         # score every mask
  whole_video: true    # RobustPCA sees all 1699 frames, not only the scored ones
