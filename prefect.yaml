# prefect work-pool create camt --type process
# CAMT_STORE=/absolute/path prefect deploy --all
#
# A worker starts each run in a temporary folder, so the store and every path in `overrides` must be absolute.
name: camt
pull: []

definitions:
  deployment: &deployment
    parameters:
      recipe: demo
      overrides: {}
      store: "{{ $CAMT_STORE }}"
    work_pool:
      name: camt
    concurrency_limit:
      limit: 1
      collision_strategy: ENQUEUE

deployments:
  - <<: *deployment
    name: pipeline
    entrypoint: camt.flows.pipeline.pipeline
  - <<: *deployment
    name: dataset
    entrypoint: camt.flows.pipeline.dataset
  - <<: *deployment
    name: training
    entrypoint: camt.flows.pipeline.training
  - <<: *deployment
    name: evaluation
    entrypoint: camt.flows.pipeline.evaluation
