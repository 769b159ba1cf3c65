# The grids of size=smoke: every rule and method, in about a minute. paper.yaml explains the keys.

simulations:
  dca_cutoff_error: {d: [30], T: [20000], q: 5, s: 10, max_cutoff: 20, trials: 2, batch: 2}
  dca_best_cutoff: {d: [30], T: [1000, 20000], q: 5, s: 10, max_cutoff: 20, trials: 2, batch: 2}
  dca_accuracy: {d: [40], T: [500, 2000], q: 5, s: 10, trials: 2, batch: 2}
  dca_delays_by_d: {d: [150], T: [500], q: 2, s: 20, trials: 2, batch: 2}
  dca_delays_by_T: {d: [40], T: [1000], q: 2, s: 20, trials: 2, batch: 2}
  var_sparse: {d: [100], n: [1000], density: 0.35, trials: 3, batch: 3}
  var_sparse_low_rank: {d: [100], n: [1500], density: 0.35, rank: 2, trials: 3, batch: 3}
  fnsl_pilot: {d: [100], n: [2000], density: 0.35, rank: 2, trials: 1, batch: 1}
  var_low_rank_convergence: {d: [30], n: [500, 2000], rank: 2, iterations: 20, trace_d: 30, trials: 2, batch: 2}
  var_sparse_low_rank_convergence: {d: [30], n: [1000], rank: 2, iterations: 30, trace_d: 30, trials: 2, batch: 2}
  var_corollaries: {d: [30], n: [1000], rank: 2, iterations: 20, trials: 2, batch: 2}
  var_tuning: {d: [40], n: [600], trials: 2, batch: 2}

adhd:
  splits: 1
  network_runs: 3
  compression: {splits: 1, subjects: 12, components: [2], s: 32}

highway:
  mask_step: 8
  whole_video: false
