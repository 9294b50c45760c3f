# shellcheck shell=bash disable=SC2034,SC2154
# Linux on 64-bit ARM, for .ci/try-platform: Debian's cross compiler builds, and QEMU runs.
debian_packages=(g++-aarch64-linux-gnu qemu-user)
conda_platform=linux-aarch64
wheel_platform=aarch64-manylinux_2_36
site_packages=$work/python/lib/python3.11/site-packages

# QEMU ignores a cap on memory.
export PYTEST_ADDOPTS="--deselect tests/io/tables/test_typed_formats.py::test_parquet_reserves_little_under_a_memory_cap"

emulated_python() { "$work/python/bin/emulated-python" "$@"; }

# Python takes this script for `sys.executable`, so the processes that it starts are emulated too.
# The CPU is an old one without SVE, which QEMU is slow to emulate.
prepare_emulator() {
    mkdir -p "$work/root/proc"
    ln -sfn /usr/aarch64-linux-gnu/lib "$work/root/lib"
    # ONNX Runtime crashes if it reads the host's description of its CPUs.
    for ((core = 0; core < $(nproc --all); core++)); do
        printf 'processor\t: %d\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\n' "$core"
        printf 'CPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n'
    done >"$work/root/proc/cpuinfo"
    cat >"$work/python/bin/emulated-python" <<'SCRIPT'
#!/bin/sh
exec qemu-aarch64 -cpu cortex-a72 -L "$(dirname "$0")/../../root" -0 "$0" "$(dirname "$0")/python3.11" "$@"
SCRIPT
    chmod +x "$work/python/bin/emulated-python"
}

build_wheel() {
    "$host_python" setup.py --quiet egg_info  # Cython's output suits any platform, so it need not be emulated
    CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ CFLAGS=-DNDEBUG CXXFLAGS=-DNDEBUG \
        LDSHARED="aarch64-linux-gnu-g++ -shared" LDCXXSHARED="aarch64-linux-gnu-g++ -shared" \
        emulated_python -c "from setuptools import build_meta; build_meta.build_wheel('dist')" >build.log
    echo -n "NEON multiply-adds on pairs of doubles: "
    aarch64-linux-gnu-objdump --disassemble build/lib.*/fastconvex/_kernels/native.*.so | grep --count 'fmla.*\.2d'
}
