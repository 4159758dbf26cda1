# Sources with their colour words masked. Set evaluation.probe_keys to score those words alone.
base: multi30k-mmt-vqa
set: {subwords.mask: colour}
arms:
  text-only: {objective.nmt: 1, objective.mmt: 0, objective.ctr: 0, objective.vqa: 0, objective.aug: 0}
  selective-attention: {objective.ctr: 0, objective.vqa: 0, objective.aug: 0}
  with-questions: {}
