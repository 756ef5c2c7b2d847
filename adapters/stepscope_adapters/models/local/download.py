"""This module downloads the encoder's files, once, into the Hugging Face cache."""

import sys
from pathlib import Path

from stepscope.errors import BadInput

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
TOKENIZER = "tokenizer.json"
WEIGHTS = "onnx/model_quantized.onnx"


def fetch(name: str) -> Path:
    """Return one of the encoder's files. Once cached it costs no request. Raises `BadInput`."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, name, revision=REVISION), str):
        return Path(cached)
    print(f"Downloading {name} of {REPOSITORY} for the model local, once", file=sys.stderr)
    try:
        return Path(hf_hub_download(REPOSITORY, name, revision=REVISION))
    except Exception as error:  # the hub's client lets errors of its HTTP and transfer libraries through
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise BadInput(
            f"local: cannot download {name} of {REPOSITORY}; check the connection, or set HF_HOME to a "
            f"Hugging Face cache that holds it ({cause})"
        ) from error
