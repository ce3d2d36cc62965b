"""Build the C++ kernel with ASan and UBSan in a temporary folder, and run its tests: python tests/kernels/sanitize.py

Needs Linux and GCC. The installed kernel is left as it is. Further arguments go to pytest.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
COMPILER = os.environ.get("CXX", "c++")
FLAGS = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer"
TESTS = [f"tests/kernels/test_{name}.py" for name in ("cpu", "parity", "bad_input", "resampling", "trees")]
MODULE_VARIABLE = "SYNTHZ_SANITIZED_MODULE"


def build(folder: str) -> Path:
    settings = ["-Ccmake.build-type=RelWithDebInfo", "-Cinstall.strip=false"]
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", *settings, "--target", folder, CHECKOUT]
    subprocess.run(command, env=os.environ | {"CXXFLAGS": FLAGS}, check=True)
    return next(Path(folder).glob("_synthz_native/cpu.*"))


def run_tests(module_path: str) -> int:
    """Loads the module by its path, since an editable install would win over sys.path."""
    import pytest

    if b"__asan_report" not in Path(module_path).read_bytes():
        raise SystemExit(f"{module_path} was built without the sanitizers.")
    spec = importlib.util.spec_from_file_location("_synthz_native.cpu", module_path)
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    # A report ends the process, and would be lost with pytest's usual capture.
    return pytest.main(
        ["-q", "--capture=sys", "-k", "not shim and not gpu and not shares_no_code", *TESTS, *sys.argv[1:]]
    )


def main() -> int:
    if MODULE_VARIABLE in os.environ:
        return run_tests(os.environ[MODULE_VARIABLE])
    # Python has neither library, and ASan must find the C++ one at start-up to follow exceptions.
    preloaded = [
        subprocess.check_output([COMPILER, f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {
            MODULE_VARIABLE: str(build(folder)),
            "LD_PRELOAD": " ".join(preloaded),
            "ASAN_OPTIONS": "detect_leaks=0",  # Python itself does not free everything at exit
        }
        return subprocess.call([sys.executable, Path(__file__).resolve(), *sys.argv[1:]], env=environment, cwd=CHECKOUT)


if __name__ == "__main__":
    sys.exit(main())
