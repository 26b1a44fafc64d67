"""Typed settings, from dqreport.yml."""
