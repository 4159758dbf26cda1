# CAMT without each of its losses.
base: multi30k-camt
arms:
  full: {}
  no-ctr: {objective.ctr: 0}
  no-vqa: {objective.vqa: 0}
  no-nmt: {objective.nmt: 0}
  no-aug: {objective.aug: 0}
  text-only: {objective.nmt: 1, objective.mmt: 0, objective.ctr: 0, objective.vqa: 0, objective.aug: 0}
