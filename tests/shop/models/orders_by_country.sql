{{ config(materialized="view") }}

select country, count(*) as customers, sum(orders) as orders
from {{ ref("customers") }}
group by country
