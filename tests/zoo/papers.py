from zoo import FILTERS

MODELS = {
    "lca": ("LCA", 5, {}),
    "lca-1": ("LCA", 1, {}),
    "lca-white": ("LCA", 7, {"whiten": False, "n_components": 9}),
    "lca-one-sided": ("LCA", 2, {"whiten": False, "n_components": 4, "symmetric": False}),
    "lca-eliminating": ("LCA", 2, {"whiten": False, "n_components": 3, "upkeep": "eliminate"}),
    "lca-filtered": ("LCA", 3, FILTERS),
    "ccipca": ("CCIPCA", 19, {"n_components": 3}),
    "ccipca-1": ("CCIPCA", 1, {"whiten": True}),
    "lca-ccipca": ("LCA", 6, {"n_dimensions": 4, "whiten": "ccipca"}),
    "infomax": ("Infomax", 3, {"noise": "poisson"}),
    "infomax-reduced": ("Infomax", 5, {"n_components": 3, "transfer": "extended", "block_size": 7}),
}
