"""This package takes a run from its plan to its end, and also resumes, forks and regrades runs."""
