"""Prefect flows, and the choice between them and a plain run."""

import os

# Stages run side by side, and threads that spin while they wait make training several times slower whenever anything
# else wants a core. Sleeping costs next to nothing. OpenMP reads this when torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

# A run with this tag sends a heartbeat this often. prefect.yaml says the same.
TAG, HEARTBEAT_SECONDS = "camt", 30
HEARTBEAT = {"PREFECT_FLOWS_HEARTBEAT_FREQUENCY": str(HEARTBEAT_SECONDS)}
