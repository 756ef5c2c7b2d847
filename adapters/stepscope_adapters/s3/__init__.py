"""Files in an S3-compatible bucket, where equal content goes up once."""

from stepscope_adapters import install_hints

install_hints.require_extra("s3")
