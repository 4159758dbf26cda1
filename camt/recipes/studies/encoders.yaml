# The four picture encoders.
base: multi30k-camt
arms:
  mae: {features.encoder: mae}
  clip: {features.encoder: clip}
  vit: {features.encoder: vit}
  blip: {features.encoder: blip}
