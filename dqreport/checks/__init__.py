"""The catalogue. A check names its measures, judges their values, selects its failing rows and says its sentence."""
