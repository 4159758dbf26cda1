# CAMT's token deletion, added to MMT-VQA.
base: multi30k-mmt-vqa
arms:
  mmt-vqa: {}
  with-aug: {objective.aug: 0.1}
