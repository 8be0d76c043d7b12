"""Failures that a real Spark gives only now and then."""

import pytest
from py4j.protocol import Py4JNetworkError

from dtkspark.errors import MachineFailure
from dtkspark.spark.failures import explained


def test_ctrl_c_is_not_hidden_by_a_clean_up_that_fails():
    with pytest.raises(KeyboardInterrupt), explained():
        try:
            raise KeyboardInterrupt
        finally:
            raise Py4JNetworkError("Answer from Java side is empty")


@pytest.mark.parametrize("error", [Py4JNetworkError(), ConnectionRefusedError(), ConnectionResetError()])
def test_a_lost_jvm_is_named_however_it_shows(error):
    with pytest.raises(MachineFailure, match="its JVM has gone"), explained():
        raise error
