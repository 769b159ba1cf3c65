# Override any key with --configfile mine.yaml, or a top-level one with --config key=value.

size: paper          # paper or smoke: which file beside this one gives the grids, and the folder under results/
seed: 0              # all random numbers follow from this and from each trial's identity

data_cache: downloads  # where downloads are kept
data_mirror: null      # a folder tried before the network; null means $LAGSPEC_DATA_MIRROR, else ../shared/data
offline: false         # true forbids the network

adhd:
  # aal116 and power264 are pinned. nilearn downloads gigabytes of images, and nifti reads nifti_folder.
  cohorts: [aal116, power264]
  nifti_folder: null   # 4-D images in MNI space, and a participants.csv with the columns file and age
  sigma: 0.01          # of the kernel (5.1), in years
  q: 5                 # components; the paper gives none of these four
  s: 10                # regions in use
  cutoff: 5            # ⌊log T⌋ for the paper's 369 ages
  n_frequencies: 50    # a multiple of 10, so that 0.2, 0.5 and 0.9 are on the grid

sp500_source: pinned   # pinned, or yahoo for live prices of today's members
sp500:
  density: 0.03        # the share of non-zeros at which PGD and FNSL are drawn
  start: 2003-01-01    # the period asked of Yahoo
  end: 2007-12-31

# Your own data; README.md beside this file has every key. For example:
#   macro:
#     path: my/macro.csv
#     transform: [log, diff]
datasets:
