"""This package defines the base class of models, and how questions are put to one."""
