"""Each module is a study for study.py: its `study(lab, ...)` yields rows of figures."""
