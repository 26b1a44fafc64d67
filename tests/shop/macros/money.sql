{% macro cents_in_a_unit() %}100{% endmacro %}

{% macro money(cents) %}cast({{ cents }} / {{ cents_in_a_unit() }} as decimal(12, 2)){% endmacro %}
