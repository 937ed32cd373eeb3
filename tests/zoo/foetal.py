MODELS = {"foetal": ("FoetalMonitor", 3, {"sample_rate": 500})}
