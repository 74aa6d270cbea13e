"""Copying a function out of many source files."""
