import pytest

from tests.support.shipping import Shipper


@pytest.fixture
def ship(server, stream, tmp_path):
    return Shipper(server, stream, tmp_path)
