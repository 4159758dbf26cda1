# prefect work-pool create camt --type process
# prefect deploy --all
# prefect worker start --pool camt
#
# A worker starts each run in a temporary folder, so a recipe's file, the store and every path in `overrides` must be
# absolute.
name: camt
pull: []

definitions:
  deployment: &deployment
    parameters:
      recipe: demo
      overrides: {}
      store: "{{ $CAMT_STORE }}"
    concurrency_limit:
      limit: 1
      collision_strategy: ENQUEUE
    # A run with this tag is marked Crashed when its heartbeats stop.
    tags: [camt]
    work_pool:
      name: camt
      job_variables:
        env: {PREFECT_FLOWS_HEARTBEAT_FREQUENCY: "30", DO_NOT_TRACK: "1"}

deployments:
  - <<: *deployment
    name: pipeline
    entrypoint: camt.flows.pipeline.pipeline
  - <<: *deployment
    name: dataset
    entrypoint: camt.flows.pipeline.dataset
    schedules:
      - {slug: nightly, cron: "0 2 * * *", active: false}  # UTC. Switch it on here, or on the dashboard.
  - <<: *deployment
    name: training
    entrypoint: camt.flows.pipeline.training
  - <<: *deployment
    name: evaluation
    entrypoint: camt.flows.pipeline.evaluation
  - <<: *deployment
    name: study
    entrypoint: camt.flows.study.study
    parameters:
      study: ablation
      base: demo
      overrides: {}
      store: "{{ $CAMT_STORE }}"
