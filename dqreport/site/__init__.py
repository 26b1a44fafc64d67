"""The last step: the records and the stored notebooks, as a static site."""
