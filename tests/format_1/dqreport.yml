datasets:
  orders:
    source: orders.csv
    notebook: orders.py
github:
  repo: dqbot/data
  write_interval: 0
notifiers:
  audit:
    type: log
