"""Real servers with a real, very small model. `make test-local` fetches them."""

import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import httpx2
import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel

from nissl.agents.llm import language_model
from nissl.agents.llm.language_model import Prompt
from tests.agents.conftest import wait_until

FETCHED = Path(__file__).resolve().parents[2] / ".local-model"
LLAMA_SERVER, OLLAMA = FETCHED / "llama/bin/llama-server", FETCHED / "ollama/bin/ollama"
# The stump is the model's first layer, for where the prompt is long and the model's wits do not matter.
SMOL, STUMP = FETCHED / "smol.gguf", FETCHED / "stump.gguf"
QUESTION = "Does weight differ between genotypes?"


class Text(BaseModel):
    text: str


class Place(BaseModel):
    city: Literal["Paris", "Rome"]


class Look(BaseModel):
    """Look up the weather."""

    at: Place


def send(model, data="No data.", max_tokens=8, **parts):
    return language_model.send(
        model, Prompt(Text, "Be brief.", data, "Is it sunny in Rome?", **parts), max_tokens
    )


@contextmanager
def running(command, url, **variables):
    """Start a server, and wait until it answers at `url`."""

    def is_up():
        if process.poll() is not None:
            log.seek(0)
            pytest.fail(log.read().decode()[-2000:])
        with suppress(httpx2.TransportError):
            return httpx2.get(url).is_success

    environment = os.environ | {"MKL_NUM_THREADS": "1"} | variables
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment) as process,
    ):
        try:
            wait_until(is_up)
            yield
        finally:
            process.terminate()


@pytest.fixture
def mice(tmp_path):
    random = np.random.default_rng(0)
    groups = {"mouse": range(24), "genotype": ["wt", "ko"] * 12, "sex": ["f"] * 12 + ["m"] * 12}
    measures = {name: random.normal(20, 2, 24) for name in ("weight", "speed")}
    pd.DataFrame(groups | measures).to_csv(tmp_path / "mice.csv", index=False)
    return tmp_path / "mice.csv"
