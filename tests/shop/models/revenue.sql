select status, {{ money("sum(cents)") }} as amount
from {{ ref("paid_orders") }}
group by status
