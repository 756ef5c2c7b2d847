"""This package writes files to an S3-compatible bucket, and uploads equal content only once."""

from stepscope_adapters import install_hints

install_hints.require_extra("s3")
