"""Prefect flows, and the choice between them and a plain run."""

import os

# Stages run side by side, and threads that spin while they wait make training several times slower whenever anything
# else wants a core. So they spin just long enough to bridge two operations. OpenMP reads this when torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")

# A run with this tag sends a heartbeat this often. prefect.yaml says the same.
TAG, HEARTBEAT_SECONDS = "camt", 30
HEARTBEAT = {"PREFECT_FLOWS_HEARTBEAT_FREQUENCY": str(HEARTBEAT_SECONDS)}
