# The four published systems, each with its paper's settings.
base: multi30k-transformer
arms:
  text-only: {base: multi30k-transformer}
  selective-attention: {base: multi30k-selective-attention}
  mmt-vqa: {base: multi30k-mmt-vqa}
  camt: {base: multi30k-camt}
