# shellcheck shell=bash disable=SC2034,SC2154
# Windows on x86-64, for .ci/try-platform: Zig's clang builds, and Wine runs.
# Zig for Windows locks files in a way that Wine 8 cannot, so the same release for Linux takes its place.
debian_packages=(wine wine64)
conda_platform=win-64
wheel_platform=x86_64-pc-windows-msvc
site_packages=$work/python/Lib/site-packages

# Wine's own C library lacks functions that NumPy calls, and its C++ library crashes when ONNX Runtime logs a warning.
# So Microsoft's are used, which come with Python.
microsofts=ucrtbase,msvcp140,msvcp140_1,vcruntime140,vcruntime140_1
export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES="$microsofts=native,builtin;mscoree=;mshtml="

# Python cannot start under Wine if a standard stream is a file, so each is made a pipe.
emulated_python() { true | wine "$work/python/python.exe" "$@" 2>&1 | cat; }

# Polars needs a source of random bytes that Wine 8 lacks, so an older one is given that name.
prepare_emulator() {
    wine winecfg -v win10
    cd "$work" || exit
    cat >random.c <<'C'
unsigned char SystemFunction036(void* bytes, unsigned long count);
__declspec(dllexport) int ProcessPrng(void* bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
C
    "$host_python" -m ziglang cc -target x86_64-windows-gnu -O2 -shared random.c -o python/bcryptprimitives.dll
}

build_wheel() {
    printf '[build_ext]\ninclude_dirs = %s\nlibrary_dirs = %s\n' "$work/python/include" "$work/python/libs" >setup.cfg
    _PYTHON_HOST_PLATFORM=win-amd64 SETUPTOOLS_EXT_SUFFIX=.cp311-win_amd64.pyd \
        "$host_python" -c "from setuptools import build_meta; build_meta.build_wheel('dist')" >build.log
}
