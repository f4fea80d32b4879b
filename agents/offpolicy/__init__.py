"""The learner that GATA, MIPO and their variants share, and its parts."""
