def scenario_files(wildcards):
    """A file for each calibration scenario. Listing them loads the estimators, so it waits until they are wanted."""
    from lagspec.benchmarks.calibration.table import areas, label

    scenarios = areas()
    files = []
    for area in config["calibration"]["areas"] or scenarios:
        if area not in scenarios:
            raise SystemExit(f"{ERROR}calibration.areas: there is no area {area!r}, only {', '.join(scenarios)}.")
        files += [f"results/calibration/work/{area}/{label(scenario)}.parquet" for scenario in scenarios[area]]
    return files


def timed_sources(wildcards):
    """The downloads that a timing reads."""
    if wildcards.kind in ("video", "video_calls"):
        return ["highway"]
    cases = [LARGE[wildcards.kind][wildcards.case]] if wildcards.kind in CALLS else CASES[wildcards.kind]
    return sorted({case.get("cohort", "panels") for case in cases if "cohort" in case or "panel" in case})
