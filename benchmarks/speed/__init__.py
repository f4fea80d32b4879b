"""What `verbgym speed` times: our envs, their peers, and the learners' updates."""
