select
    customer_id,
    case when lifetime_value > 12000 then 'high' when lifetime_value > 4000 then 'medium' else 'low' end as segment
from {{ ref("customers") }}
