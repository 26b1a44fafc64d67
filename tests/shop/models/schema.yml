models:
  - name: customers
    columns:
      - {name: email, data_tests: [unique]}
      - {name: customer_id, data_tests: [unique, not_null]}
  - name: customer_segments
    columns:
      - {name: customer_id, data_tests: [unique]}
  - name: revenue
    description: Payments by the status of their order.
    columns:
      - {name: status, data_tests: [unique]}

sources:
  - name: landing
    schema: "{{ target.schema }}"
    tables:
      - name: raw_orders

exposures:
  - name: loyalty_dashboard
    type: dashboard
    owner: {name: Marketing}
    depends_on: ["ref('customer_segments')"]
