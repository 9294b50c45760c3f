import pytest

from fastconvex._kernels import native


@pytest.fixture(params=native.simd_levels())
def simd_level(request):
    """Runs a test once at each level that this CPU has."""
    usual = native.simd_level()
    native.force_simd_level(request.param)
    yield request.param
    native.force_simd_level(usual)
