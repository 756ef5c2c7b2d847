"""This module starts a real llama.cpp server on loopback, with a small public chat model."""

import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import gguf
import httpx
import ml_dtypes
import numpy as np
import safetensors
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BUILD = "9222"
CONTEXT = 2048

# The model's own template has no place for tools. llama.cpp learns how calls are written from this one,
# and the model, which was not trained on tools, from its two examples.
_TEMPLATE = """\
{%- for message in messages %}
{%- if tools and message.role == "user" and loop.index0 < 2 %}<|im_start|>system
Call a tool as <tool_call>{"name": NAME, "arguments": ARGUMENTS}</tool_call>. The tools are:
{% for tool in tools %}{{ tool.function | tojson }}
{% endfor %}<|im_end|>
{% for request, command in [["Where are we?", "pwd"], ["Show the date.", "date"]] %}<|im_start|>user
{{ request }}<|im_end|>
<|im_start|>assistant
<tool_call>
{"name": "bash", "arguments": {"command": "{{ command }}"}}
</tool_call><|im_end|>
{% endfor %}{% endif %}<|im_start|>{{ message.role }}
{% if message.content is string %}{{ message.content }}
{%- else %}{% for part in message.content or [] %}{{ part.text }}{% endfor %}{% endif %}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>
{%- endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """The server's address. What it needs is installed into `folder` once."""
    folder.mkdir(parents=True, exist_ok=True)
    program, model, log = _program(folder / "llama.cpp"), folder / "model.gguf", folder / "server.log"
    if not model.exists():
        _convert(model.with_suffix(".part")).rename(model)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [program, "--model", str(model), "--host", "127.0.0.1", "--port", str(port), "--offline"]
    command += ["--threads", "1", "--parallel", "1", "--ctx-size", str(CONTEXT), "--no-webui"]
    command += ["--jinja", "--chat-template", _TEMPLATE]
    one_thread = os.environ | {"MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, env=one_thread) as server:
        try:
            url = f"http://127.0.0.1:{port}"
            while not _is_ready(url):
                if server.poll() is not None:
                    raise SystemExit(f"llama-server stopped; see {log}")
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def _is_ready(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False


def _program(prefix: Path) -> str:
    if found := shutil.which("llama-server") or shutil.which("llama-server", path=prefix / "bin"):
        return found
    if not shutil.which("micromamba"):
        raise SystemExit("Put llama-server on the PATH, or micromamba, which then installs it.")
    install = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge", f"llama.cpp={BUILD}"]
    subprocess.run(install, check=True)
    return str(prefix / "bin/llama-server")


def _convert(path: Path) -> Path:
    """Writes the model as GGUF. llama.cpp's own converter would need PyTorch."""
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    source = Path(snapshot_download(MODEL, allow_patterns=files))
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    _add_tokenizer(writer, json.loads((source / "tokenizer.json").read_bytes()))
    _add_weights(writer, source / "model.safetensors", config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    ids, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if t in special else "NORMAL"] for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)


def _add_weights(writer: gguf.GGUFWriter, file: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in safetensors.deserialize(file.read_bytes()):  # type: ignore[no-untyped-call]
        weights = (
            np.frombuffer(tensor["data"], ml_dtypes.bfloat16).astype(np.float32).reshape(tensor["shape"])
        )
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows of a head together, and Transformers the two halves.
            weights = (
                weights.reshape(-1, 2, half_head, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
            )
        kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
        known = names.get_name(name, try_suffixes=[".weight"])
        assert known is not None, name
        writer.add_tensor(known, gguf.quantize(weights, kind), raw_dtype=kind)
