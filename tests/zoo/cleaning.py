MODELS = {
    "cleaning": ("OnlineICA", 3, {"exclude": [1]}),
    "cleaning-reduced": ("OnlineICA", 5, {"n_components": 2, "exclude": [0]}),
}
