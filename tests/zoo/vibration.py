# Windows are short, so that a test's few thousand rows learn, crowd, merge and then watch.
MODELS = {
    "vibration": (
        "VibrationMonitor",
        3,
        {"sample_rate": 200, "window": 0.08, "learning_windows": 100, "n_lobes": 2},
    ),
    "vibration-1": (
        "VibrationMonitor",
        1,
        {"sample_rate": 12_000, "window": 0.003, "n_bands": 3, "highpass": 10},
    ),
}
