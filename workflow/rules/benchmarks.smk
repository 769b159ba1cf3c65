# The targets that measure lagspec itself. None is part of the default run.
include: "benchmarks/common.smk"
include: "benchmarks/speed.smk"
include: "benchmarks/accuracy.smk"
include: "benchmarks/calibration.smk"
include: "benchmarks/race.smk"
