"""Loading a model or a plan."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._arrays import as_array, lent
from ._compiled import Forms
from ._devices import Api, Device, chosen_api
from ._errors import ArgumentError
from ._network import Network
from ._progress import Callback, reporting
from ._stages import Detector, Frame

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# A plan has settled all others.
_OPTIONS_OF_A_PLAN = {"api", "device", "cache_dir", "timeout", "priority", "keep_plan"}


def load(
    path: str | os.PathLike[str] | bytes,
    precision: Literal["f32", "f16"] = "f32",
    *,
    api: Api | None = None,
    device: str | Device | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    bounds: Mapping[str, int] | None = None,
    example_inputs: Sequence[ArrayLike] = (),
    max_length: int | None = None,
    max_rows: int | None = None,
    max_turns: int | None = None,
    signature: str | None = None,
    outputs: Sequence[str] = (),
    state: Mapping[str, str] | None = None,
    cache: bool = False,
    keep_state: bool = False,
    frame: Frame | None = None,
    detect: bool | Detector = False,
    keep_f32: Sequence[str] = (),
    calibrate: Iterable[Sequence[ArrayLike]] = (),
    weight_bits: Literal[4, 8] | None = None,
    winograd: bool = True,
    tune: Literal["none", "rapid", "normal", "exhaustive"] | None = None,
    tuning: str | os.PathLike[str] | None = None,
    tuning_budget: float | None = None,
    progress: bool | Callback | None = None,
    cache_dir: str | os.PathLike[str] | Literal[False] | None = None,
    timeout: float | None = None,
    priority: Literal["low", "medium", "high"] | None = None,
    keep_plan: bool = True,
) -> Network:
    """Compiles a TFLite or ONNX model for a device, or loads a plan, with the GIL released.

    A plan holds code, so load only one that you trust. It keeps the options that it was compiled with.

    Args:
        path: The file, or its contents. They tell which format it has.
        precision: How inner floats and weights are stored. Inputs and outputs keep the model's own types.
        api: The back end. The default is that of a `Device`, or BAMAKO_API, or else "opencl". OpenGL ES takes no
            quantized model, no `bounds`, no `frame` and no `tune`.
        device: One of `devices()`, or a part of its name. The default is BAMAKO_DEVICE, or else the best device.
        shapes: Fixes the shapes of inputs, by name.
        dims: Fixes dimensions, by the names that an ONNX model gives them, or as "INPUT:AXIS".
        bounds: Lets dimensions, which are named alike, be anything up to these sizes in each run.
        example_inputs: An array for each of the model's first inputs. Their shapes are those to compile for, and an
            operator that needs an input's values while compiling takes these.
        max_length: The bound of a length that the data decides, where the model gives none.
        max_rows: Gives ONNX's NonMaxSuppression so many rows, and adds an output that counts the valid ones.
        max_turns: The most turns of a loop that is decided at run time. The default is 100,000.
        signature: The signature of a TFLite file to take, with its own names and order of inputs and outputs.
        outputs: The tensors to give instead of the model's outputs.
        state: Maps outputs to the inputs that they feed in the next run. Each pair stays on the device.
        cache: Does that for a decoder's `present.*` outputs and `past_key_values.*` inputs.
        keep_state: Keeps the state of TFLite's recurrent layers from run to run.
        frame: Makes the first input take a camera's frames.
        detect: Ends a detector in its best boxes.
        keep_f32: The layers that stay in fp32 within an fp16 network.
        calibrate: Samples, each a list with an array for each input, that show which further layers must stay so.
        weight_bits: Quantizes the large matrices of a float model to so many bits.
        winograd: Whether 3x3 convolutions may use Winograd's method, which is faster but needs more memory.
        tune: How hard to search for each layer's fastest kernel. Ctrl-C ends the search.
        tuning: The file that holds what tuning has found. With `tune`, it gets each new result at once.
        tuning_budget: Limits the search to about so many seconds.
        progress: Whether tuning draws a bar on the standard error, as it does by default in a terminal or a notebook.
            A function is called instead, with the pieces of work that are done, their total and the next one's name.
        cache_dir: Where built programs are kept, or False for nowhere. The default is BAMAKO_CACHE_DIR, or else
            `bamako` in the user's cache folder.
        timeout: Ends each wait for the device with `DeviceTimeoutError` after so many seconds.
        priority: How urgent its work is, next to other work on the GPU, if the driver takes such a hint.
        keep_plan: Whether to keep the plan for `Network.save` and `Network.profile`. It is as large as the weights.

    Raises:
        MissingFileError: There is no such file.
        BadFileError: The file is damaged, or is neither a model nor a plan.
        UnsupportedError: The model has nodes that Bamako cannot run, or the plan is for the other back end.
        ArgumentError: An option is wrong, or contradicts the model.
        NoDeviceError: There is no device, or none of this name.
    """
    options = dict(locals())
    del options["path"], options["progress"]
    changed = _changed_for_a_model(options)
    if not isinstance(frame, (Frame, type(None))) or not isinstance(detect, (Detector, bool, type(None))):
        raise ArgumentError("frame takes a bamako.Frame, and detect takes True or a bamako.Detector")
    options.update(
        api=chosen_api(device.api if api is None and isinstance(device, Device) else api),
        device=device.name if isinstance(device, Device) else device,
        shapes=_dictionary(shapes, "shapes"),
        dims=_dictionary(dims, "dims"),
        bounds=_dictionary(bounds, "bounds"),
        state=list(_dictionary(state, "state").items()),
        outputs=[outputs] if isinstance(outputs, str) else outputs or (),
        keep_f32=[keep_f32] if isinstance(keep_f32, str) else keep_f32 or (),
        detect=Detector() if detect is True else detect or None,
        tuning=None if tuning is None else _absolute(tuning, "tuning"),
        cache_dir=cache_folder(cache_dir),
    )
    source = bytes(path) if isinstance(path, (bytes, bytearray, memoryview)) else _absolute(path, "the model")
    samples = [_lent_arrays(sample, "each sample of calibrate") for sample in options.pop("calibrate")]
    version = _version_of(source)

    def compile_for(examples: Sequence[ArrayLike], sibling: _native.Network | None) -> _native.Network:
        if sibling and _version_of(source) != version:
            raise ArgumentError("its file has changed or gone since it was loaded")
        with reporting(progress) as report:
            return _native.Network(source, options, _lent_arrays(examples, "example_inputs"), samples, report, sibling)

    first = compile_for(options.pop("example_inputs"), None)
    was_plan = first.remarks["was_plan"]
    if was_plan and changed:
        warnings.warn(f"a plan keeps what it was compiled with, whatever {', '.join(changed)} may say", stacklevel=2)
    for warning in first.remarks["warnings"]:
        warnings.warn(warning, stacklevel=2)
    # Mesa falls back to the CPU by itself, so a board whose driver is missing would only seem slow.
    if first.api == "gles" and first.is_software and not (device or os.environ.get("BAMAKO_DEVICE")):
        warnings.warn(f"the shaders run on the CPU, in {first.device}", RuntimeWarning, stacklevel=2)
    # Samples have the shapes that they have, so a calibrated model is compiled once.
    return Network(Forms(first, None if was_plan or samples else compile_for, None if was_plan else frame))


def _changed_for_a_model(options: Mapping[str, object]) -> list[str]:
    defaults = {"precision": "f32", **(load.__kwdefaults__ or {})}
    return [
        name
        for name, value in options.items()
        if name not in _OPTIONS_OF_A_PLAN and not (type(value) is type(defaults[name]) and value == defaults[name])
    ]


def _dictionary(given: Mapping[str, Any] | None, option: str) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise ArgumentError(f"{option} must be a dictionary of names, and not {type(given).__name__}")
    return dict(given or {})


def _lent_arrays(given: Sequence[ArrayLike], option: str) -> list[_native.Lent]:
    # One array would pass for a list of its rows.
    if not isinstance(given, (list, tuple)):
        raise ArgumentError(f"{option} must be a list with an array for each input, and not {type(given).__name__}")
    return [lent(as_array(value, option)) for value in given]


def _absolute(path: str | os.PathLike[str], what: str) -> str:
    """A later compile must find the file again, wherever the process is by then."""
    if not isinstance(path, (str, os.PathLike)):
        raise ArgumentError(f"{what} must be a path, and not {type(path).__name__}")
    name = os.fsdecode(path)
    return name if os.path.isabs(name) else os.path.join(os.getcwd(), name)


def _version_of(source: str | bytes) -> tuple[int, int] | None:
    """Tells whether a file still holds the same model."""
    if isinstance(source, bytes) or not os.path.isfile(source):
        return None
    status = os.stat(source)
    return status.st_size, status.st_mtime_ns


def cache_folder(given: str | os.PathLike[str] | Literal[False] | None) -> str | None:
    """By default it is the command's own, so that each finds the programs that the other has built."""
    if given is False:
        return None
    if named := given or os.environ.get("BAMAKO_CACHE_DIR"):
        return _absolute(named, "cache_dir")
    caches = [os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")]
    return next((os.path.join(folder, "bamako") for folder in caches if os.path.isabs(folder)), None)
