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
