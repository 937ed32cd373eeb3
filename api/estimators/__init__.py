"""The learners and the whole jobs, with scikit-learn's conventions."""
