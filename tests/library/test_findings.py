import numpy as np
import pytest

import nissl
from nissl.findings import Finding
from nissl.output import read_result
from nissl.phrases import evidence


@pytest.mark.parametrize(
    ("value", "told"), [(4, "4"), (np.int64(12), "12"), (-3, "−3"), (1.0, "1.00"), (np.float32(12), "12.0")]
)
def test_a_count_stays_whole_wherever_it_is_stored(tmp_path, monkeypatch, value, told):
    monkeypatch.setenv("NISSL_OUTPUT", str(tmp_path))
    recorded = nissl.record("states", value)
    (journalled,) = read_result(tmp_path).findings
    stored = Finding.model_validate(journalled.model_dump(mode="json"))
    assert [evidence(each) for each in (recorded, journalled, stored)] == [told] * 3


@pytest.mark.parametrize("value", [np.nan, np.inf, 10**400])
def test_a_value_must_be_a_finite_number(value):
    with pytest.raises(ValueError, match="value"):
        Finding(name="states", value=value)
