from zoo import FILTERS

MODELS = {
    "ica-1": ("OnlineICA", 1, {}),
    "ica-filtered": ("OnlineICA", 3, FILTERS | {"method": "gradient"}),
}
