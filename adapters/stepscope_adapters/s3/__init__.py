"""Files in an S3-compatible bucket, where equal content goes up once."""

from stepscope_adapters import extras

extras.require("obstore", "s3", "writing to a bucket")
