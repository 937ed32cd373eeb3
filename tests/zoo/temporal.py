from zoo import FILTERS

MODELS = {
    "temporal-1": ("OnlineICA", 1, {"sample_rate": 16_000}),
    "temporal-filtered": ("OnlineICA", 5, FILTERS),
    "temporal-8": ("OnlineICA", 8, {"sample_rate": 250}),
}
