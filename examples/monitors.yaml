# limno apply examples/monitors.yaml --dry-run
version: 1

monitors:
  # A time series, refreshed each morning.
  main.sales.orders:
    time: ts
    granularities: [1 day, 1 week]
    slices: [region, amount > 100]
    backfill: 90d
    schedule: {cron: "0 0 6 * * ?", timezone: Europe/Paris}
    notify: [oncall@example.com]
    metrics:
      - name: large_order_share
        type: aggregate
        input_columns: [amount]
        definition: avg(CASE WHEN `{{input_column}}` > 100 THEN 1 ELSE 0 END)

  # A snapshot, which needs no settings.
  main.sales.customers:

  # An inference log, compared with its training data whenever it gets a commit.
  main.ml.predictions:
    time: ts
    problem: classification
    prediction: predicted
    label: actual
    model_id: version
    baseline: main.ml.training
    refresh_on_commit: true
