{{ config(materialized="ephemeral") }}

select order_id, customer_id, status, coalesce(sum(cents), 0) as cents
from {{ ref("raw_orders") }}
left join {{ ref("raw_payments") }} using (order_id)
group by all
