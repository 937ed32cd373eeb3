MODELS = {
    "auto-cleaner": ("AutoCleaner", 5, {"sample_rate": 128}),
    "auto-cleaner-filtered": ("AutoCleaner", 2, {"sample_rate": 250, "highpass": 1, "notch": 50}),
}
