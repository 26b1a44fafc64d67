select
    customer_id,
    email,
    country,
    count(order_id) as orders,
    cast(coalesce(sum(cents), 0) as bigint) as lifetime_value
from {{ ref("raw_customers") }}
left join {{ ref("paid_orders") }} using (customer_id)
group by all
