$schema: https://json-schema.org/draft/2020-12/schema
description: The merged config. lagspec.pipeline.config checks the rules that span keys.
type: object
additionalProperties: false
properties:
  size: {enum: [paper, smoke]}
  seed: {type: integer}
  data_cache: &text {type: string, minLength: 1}
  data_mirror: {type: [string, "null"]}
  offline: &flag {type: boolean}
  sp500_source: {enum: [pinned, yahoo]}
  sp500:
    type: object
    additionalProperties: false
    properties:
      density: &share {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
      start: &date {type: string, pattern: '^\d{4}-\d\d-\d\d$'}
      end: *date
  highway:
    type: object
    additionalProperties: false
    properties:
      mask_step: &count {type: integer, minimum: 1}
      whole_video: *flag
  adhd:
    type: object
    additionalProperties: false
    properties:
      cohorts: {type: array, minItems: 1, uniqueItems: true, items: {enum: [aal116, power264, nilearn, nifti]}}
      nifti_folder: {type: [string, "null"]}
      sigma: &positive {type: number, exclusiveMinimum: 0}
      q: *count
      s: *count
      cutoff: {type: integer, minimum: 0}
      n_frequencies: {type: integer, minimum: 10, multipleOf: 10}
      splits: *count
      network_runs: *count
      compression:
        type: object
        additionalProperties: false
        properties:
          splits: *count
          subjects: {type: integer, minimum: 4}
          components: {type: array, minItems: 1, uniqueItems: true, items: *count}
          s: {type: integer, minimum: 1, maximum: 264}
  simulations:
    type: object
    additionalProperties: false
    properties:
      dca_cutoff_error: &cutoffs
        type: object
        additionalProperties: false
        properties:
          <<: &factors
            <<: &simulation
              d: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 4}}
              trials: *count
              batch: *count
            T: &lengths {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 20}}
            q: *count
            s: *count
          max_cutoff: *count
      dca_best_cutoff: *cutoffs
      dca_accuracy: &accuracy {type: object, additionalProperties: false, properties: *factors}
      dca_delays_by_d: *accuracy
      dca_delays_by_T: *accuracy
      var_sparse: {type: object, additionalProperties: false, properties: {<<: *simulation, n: *lengths, density: *share}}
      var_sparse_low_rank: &table
        {type: object, additionalProperties: false, properties: {<<: *simulation, n: *lengths, density: *share, rank: *count}}
      fnsl_pilot: *table
      var_low_rank_convergence: &convergence
        type: object
        additionalProperties: false
        properties: {<<: *simulation, n: *lengths, rank: *count, iterations: *count, trace_d: *count}
      var_sparse_low_rank_convergence: *convergence
      var_corollaries:
        {type: object, additionalProperties: false, properties: {<<: *simulation, n: *lengths, rank: *count, iterations: *count}}
      var_tuning: {type: object, additionalProperties: false, properties: {<<: *simulation, n: *lengths}}
  benchmark:
    type: object
    additionalProperties: false
    properties:
      threads: {type: array, minItems: 1, uniqueItems: true, items: *count}
      jobs:
        type: object
        propertyNames:
          pattern: '^(given_alpha(_real)?|given_radius|low_rank|self_tuned(_real)?|default_to_sparse|group_tuned|dynamic_pca|robust_pca|video)(_unseen)?$'
        additionalProperties:
          type: array
          items:
            type: object
            propertyNames: {enum: [d, n, T, density, lags, rank, q, s, size, frames, panel]}
            properties: {panel: {type: string}}
            additionalProperties: *positive
      large:
        type: object
        propertyNames: {enum: [var_fit, panel_fit, var_calls, group_calls, pca_calls, component_calls, video_calls, analyze, workflow]}
        additionalProperties: {type: object, propertyNames: {pattern: '^\w+$'}, additionalProperties: {type: object}}
  calibration:
    type: object
    additionalProperties: false
    properties:
      areas: {type: [array, "null"], minItems: 1, uniqueItems: true, items: {type: string}}
      trials: {type: [integer, "null"], minimum: 1}
  accuracy:
    type: object
    propertyNames: {enum: [sparse_error, low_rank_error, inference, components, recovery]}
    additionalProperties:
      type: object
      additionalProperties: false
      properties: {trials: *count, cases: {type: array, minItems: 1, items: {type: object}}}
  datasets: &entries
    type: object
    additionalProperties:
      type: object
      additionalProperties: false
      dependentRequired: {url: [sha256], sha256: [url], tickers: [start, end]}
      properties:
        path: {type: [string, array], minLength: 1, minItems: 1, items: *text}
        url: &url {type: string, pattern: "^https?://"}
        sha256: &sha256 {type: string, pattern: "^[0-9a-fA-F]{64}$"}
        companions:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [url, sha256]
            properties: {url: *url, sha256: *sha256}
        tickers: &names {type: array, minItems: 1, uniqueItems: true, items: *text}
        source: &word {type: string, pattern: '^\w+$'}
        columns: &columns {type: array, minItems: 1, uniqueItems: true, items: {type: [string, integer]}}
        drop: *columns
        dates:
          type: object
          additionalProperties: false
          required: [first, every]
          properties:
            first: {type: [string, integer]}
            every: {enum: [year, quarter, month, week, day, hour]}
        start: {type: [string, number]}
        end: {type: [string, number]}
        transform: {type: array, items: {enum: [log, diff, codes]}}
        transform_of: {type: object, additionalProperties: {type: array, items: {enum: [log, diff]}}}
        codes: {type: object, additionalProperties: false, required: [file], properties: {file: *text, column: *text}}
        standardize_each: *flag
        analyses: {type: array, minItems: 1, uniqueItems: true, items: *word}
        options: {type: object, description: Free for the rules of a user's own Snakefile.}
        read:
          type: object
          additionalProperties: false
          properties:
            time: {type: [string, integer, boolean]}
            keep: *columns
            name: {type: [string, array], minLength: 1, minItems: 1, items: *text}
            value: *text
            header: *flag
            layout: {enum: [wide, transposed, months]}
            separator: {type: string, minLength: 1, maxLength: 1}
            decimal: {enum: [".", ","]}
            dayfirst: *flag
            date_format: *text
            missing: {anyOf: [{type: array, items: {type: [string, number]}}, {const: false}]}
            duplicates: {enum: [error, first, last, mean]}
            sheet: {type: [string, integer]}
            encoding: *text
            combine: {enum: [recordings, series]}
        var:
          type: object
          additionalProperties: false
          properties:
            structure:
              type: [string, object, "null"]
              minProperties: 1
              additionalProperties:
                type: [object, "null"]
                additionalProperties: false
                maxProperties: 1
                properties: {alpha: {type: number, minimum: 0}, radius: {type: number, minimum: 0}}
            lags: &count_or_auto {type: [integer, string], minimum: 1, pattern: "^auto$"}
            max_lags: *count
            fit_intercept: *flag
            standardize: *flag
            own_lags: {enum: [auto, penalized, free]}
            lag_decay: {type: number, minimum: 0}
            adaptive: &flag_or_auto {enum: [auto, true, false]}
            trend: *flag_or_auto
            seasons: {anyOf: [{enum: [auto, false]}, *positive, {type: array, items: *positive}]}
            recording_means: *flag_or_auto
            criterion: {enum: [auto, validation, aic, bic]}
            tol: *share
            max_iter: *count
            progress: *flag
            groups: {type: object, additionalProperties: *text}
            exog: *names
            steps: &steps {type: integer, minimum: 1, maximum: 1000}
            level: *share
            series: *names
            fdr: &fdr {type: number, exclusiveMinimum: 0, maximum: 1}
            by: {enum: [lag, pair]}
            horizons: {type: array, minItems: 1, uniqueItems: true, items: *steps}
            n_test: *count
            refit_every: *count
        responses:
          type: [object, "null"]
          additionalProperties: false
          properties:
            shocks: *names
            series: *names
            kind: {enum: [generalized, orthogonalized, unit]}
            steps: *steps
            level: *share
            cumulative: *flag_or_auto
            n_draws: *count
        connectedness:
          type: [object, "null"]
          additionalProperties: false
          properties:
            steps: *steps
            kind: {enum: [generalized, orthogonalized]}
            bands:
              type: array
              minItems: 1
              items: &band {type: array, minItems: 2, maxItems: 2, items: {type: number, minimum: 0}}
            window: *count
        spectral:
          type: [object, "null"]
          additionalProperties: false
          properties:
            measures:
              type: array
              uniqueItems: true
              items: {enum: [pdc, dtf, generalized_pdc, generalized_dtf, granger, coherence, partial_coherence]}
            band: *band
            series: *names
            highest: *positive
            sampling_rate: *positive
        instantaneous_network: {type: [object, "null"], additionalProperties: false, properties: {fdr: *fdr}}
        group_network:
          type: [object, "null"]
          additionalProperties: false
          properties:
            fdr: *fdr
            groups:
              type: object
              minProperties: 2
              maxProperties: 2
              additionalProperties: {type: [string, array], items: *text}
        dca:
          type: object
          additionalProperties: false
          properties:
            n_components: *count_or_auto
            n_nonzero: {type: [integer, string, "null"], minimum: 1, pattern: "^auto$"}
            cutoff: {type: [integer, string], minimum: 0, pattern: "^auto$"}
            n_frequencies: *count_or_auto
            sampling_rate: *positive
            band: *band
            standardize: *flag_or_auto
            robust: *flag
            causal: *flag
            pairs: {enum: [all, disjoint]}
            window: {enum: [parzen, bartlett, hann, null]}
            shared_support: *flag
            align: *flag
            interpolation: {enum: [fourier, cosine]}
            progress: *flag
        background:
          type: object
          additionalProperties: false
          properties: {colour: *flag, step: *count, coherent: *flag, tol: *share, max_iter: *count}
  examples: *entries
