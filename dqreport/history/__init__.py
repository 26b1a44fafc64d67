"""The two stores, records and pages, and the state that follows from them."""
