"""Makes TensorFlow load Frit's plugin wherever the two are installed.

TensorFlow looks for plugins only if it lies under site-packages, and only there. Python imports this module whenever
it starts, so it imports next to nothing, and does nothing until TensorFlow is imported.
"""

import os
import sys

PLUGIN = os.path.join(os.path.dirname(os.path.abspath(__file__)), "tensorflow-plugins", "libfrit_tensorflow.so")


def _warn_of_late_flags() -> None:
    if "auto_jit=on" in os.environ.get("FRIT_FLAGS", ""):
        message = "FRIT_FLAGS was set after TensorFlow was imported, so TensorFlow ran without Frit"
        print(f"frit: warning: {message}", file=sys.stderr)


def _is_loaded() -> bool:
    import ctypes

    try:
        ctypes.CDLL(PLUGIN, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _after_import() -> None:
    if not os.environ.get("FRIT_FLAGS"):
        import atexit

        atexit.register(_warn_of_late_flags)
    elif not _is_loaded():
        try:
            # The public call would also forget which devices the script has hidden.
            from tensorflow.python.client import pywrap_tf_session

            pywrap_tf_session.TF_LoadPluggableDeviceLibrary(PLUGIN)
            if "--device=gpu" in os.environ["FRIT_FLAGS"]:
                pywrap_tf_session.TF_LoadPluggableDeviceLibrary(PLUGIN.removesuffix(".so") + "_gpu.so")
        except Exception as error:
            print(f"frit: error: cannot load {PLUGIN}: {error}. TensorFlow runs without Frit", file=sys.stderr)


class _Watcher:
    """Finds no module itself. It has the loader that the other finders choose tell it when TensorFlow is ready."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "tensorflow":
            return None
        others = (finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec"))  # type: ignore[arg-type]
        spec = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
        if spec is None or spec.loader is None or spec.origin is None:
            return spec
        loader, execute = spec.loader, spec.loader.exec_module

        def execute_and_tell(module: object) -> None:
            execute(module)  # type: ignore[arg-type]
            if getattr(module, "__name__", None) == name:  # One loader may serve many modules.
                _after_import()

        loader.exec_module = execute_and_tell  # type: ignore[method-assign]
        return spec


if "tensorflow" in sys.modules:
    _after_import()
else:
    sys.meta_path.insert(0, _Watcher())  # type: ignore[arg-type]
