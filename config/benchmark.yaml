# The cases of the benchmark target: d series, n or T rows, and the share of non-zeros and the rank of the truth.

benchmark:
  threads: [1, 2]
  jobs:
    given_alpha:
      - {d: 100, n: 1000, density: 0.35, lags: 1}
      - {d: 100, n: 60, density: 0.02, lags: 1}
      - {d: 100, n: 1000, density: 0.02, lags: 4}
      - {d: 500, n: 2000, density: 0.35, lags: 1}
      - {d: 500, n: 250, density: 0.02, lags: 1}
      - {d: 500, n: 3000, density: 0.05, lags: 4}
      - {d: 1000, n: 2000, density: 0.05, lags: 1}
      - {d: 1000, n: 500, density: 0.005, lags: 4}
      - {d: 2000, n: 1000, density: 0.005, lags: 1}
      - {d: 2000, n: 4000, density: 0.005, lags: 1}
      - {d: 2000, n: 4000, density: 0.35, lags: 1}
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
    dynamic_pca:
      - {d: 264, T: 2000, q: 2, s: 20}
      - {d: 1000, T: 2000, q: 2, s: 20}
    robust_pca:
      - {size: 1000, rank: 20}
      - {frames: 205}
