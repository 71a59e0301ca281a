"""Write an ONNX graph as calls of its operators."""

from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

# The first version of the standard that can join strings and match patterns.
OPSET, IR_VERSION = 20, 9
ML, MICROSOFT = "ai.onnx.ml", "com.microsoft"
DOMAIN_VERSIONS = {"": OPSET, ML: 3, MICROSOFT: 1}
END = 2**63 - 1  # the stop of a slice that runs to the end


def check_extra() -> None:
    """Say how to install the modules that export needs, unless they are there."""
    for module in "skl2onnx", "onnx", "onnxruntime":
        if find_spec(module) is None:
            raise ImportError(f"to_onnx needs {module}: pip install 'sklmulti[onnx]'.")


def open_session(model: Any) -> Any:
    """Load a model into onnxruntime, which is to raise its errors and not log them."""
    runtime = import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    return runtime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


class Value(str):
    """The name of a tensor in a graph, as opposed to a constant string."""


class Graph:
    """`graph.Add(x, 1.0)` adds a node, and returns its output.

    Any input that is no `Value` becomes a constant: float64, int64 or a string, unless
    it is an array of another type. Keywords are the node's attributes.
    """

    def __init__(self) -> None:
        self._onnx = import_module("onnx")
        self.model = self._onnx.ModelProto(ir_version=IR_VERSION)
        self.model.graph.name = self.model.producer_name = "sklmulti"
        self._current = self.model.graph  # or the body of a loop
        self._numbers = count()

    def __getattr__(self, operator: str) -> Callable[..., Any]:
        if not operator[0].isupper():
            raise AttributeError(operator)

        def add(
            *inputs: Any, n_outputs: int = 1, domain: str = "", **attributes: Any
        ) -> Any:
            outputs = [self._name(operator) for _ in range(n_outputs)]
            names = [self._as_value(value) for value in inputs]
            self._import(domain, DOMAIN_VERSIONS[domain])
            self._current.node.append(
                self._onnx.helper.make_node(
                    operator, names, outputs, domain=domain, **attributes
                )
            )
            return outputs[0] if n_outputs == 1 else outputs

        return add

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[Any]) -> Value:
        """Declare an input."""
        self._current.input.append(self._describe(name, dtype, shape))
        return Value(name)

    def finish(self, outputs: dict[str, tuple[Value, DTypeLike, list[Any]]]) -> None:
        """Declare the outputs, each by its value, dtype and shape.

        Loops over rows fail if there are none. So all the nodes move into one branch
        of an `If`, whose other branch gives an empty batch empty outputs.
        """
        graph = self.model.graph
        kinds = [(dtype, shape) for _, dtype, shape in outputs.values()]

        def move_nodes() -> list[Value]:
            self._current.node.extend(graph.node)
            graph.ClearField("node")
            return [value for value, _, _ in outputs.values()]

        empty = [np.empty([0, *shape[1:]], dtype) for dtype, shape in kinds]
        branches = {
            "then_branch": self._body(move_nodes, [], kinds),
            "else_branch": self._body(lambda: map(self._as_value, empty), [], kinds),
        }
        has_rows = self.Greater(self.Size(Value(graph.input[0].name)), 0)
        results = self.If(has_rows, n_outputs=len(outputs), **branches)
        for name, result, kind in zip(outputs, results, kinds, strict=True):
            self._output(name, result, *kind)

    def strings(self, x: Value) -> Value:
        """Declare a vector of strings. Older checkers crash if they lack the rank."""
        x = self.Identity(x)
        self._current.value_info.append(self._describe(x, object, [None]))
        return x

    def cast(self, x: Value, dtype: DTypeLike) -> Value:
        """Convert to a NumPy type."""
        return self.Cast(x, to=self._element_type(dtype))

    def nonzero(self, vector: Value) -> Value:
        """Return the positions where a boolean or float32 vector is not zero."""
        return self.Squeeze(self.NonZero(vector), [0])

    def lookup(self, strings: Value, table: dict[str, Any], default: Any) -> Value:
        """Map a vector of strings to strings or integers."""
        strings = self.strings(strings)
        kind = "string" if isinstance(default, str) else "int64"
        attributes = {f"values_{kind}s": [*table.values()], f"default_{kind}": default}
        return self.LabelEncoder(
            strings, domain=ML, keys_strings=[*table], **attributes
        )

    def map_rows(
        self, function: Callable[[Value], Value], x: Value, dtype: DTypeLike, width: int
    ) -> Value:
        """Stack a function's float64 vectors, so only one row's work is in memory."""
        body = self._body(
            lambda row: [function(row)], [(dtype, None)], [(np.float64, [width])]
        )
        return self.Scan(x, body=body, num_scan_inputs=1)

    def repeat(
        self, step: Callable[[Value], tuple[Value, Value]], x: Value, dtype: DTypeLike
    ) -> Value:
        """Apply `step` to a vector; it returns whether to go on, and the new vector."""
        state = [(np.bool_, []), (dtype, [None])]
        body = self._body(
            lambda *inputs: step(inputs[2]), [(np.int64, []), *state], state
        )
        return self.Loop(END, True, x, body=body)

    def inline(self, model: Any, inputs: Sequence[Value]) -> Value:
        """Add the nodes of another model, and return its first output."""
        prefix = self._name("step") + "/"
        graph = self._onnx.compose.add_prefix_graph(model.graph, prefix)
        for opset in model.opset_import:
            self._import(opset.domain, DOMAIN_VERSIONS.get(opset.domain, opset.version))
        for value, own in zip(inputs, graph.input, strict=True):
            link = self._onnx.helper.make_node("Identity", [value], [own.name])
            self._current.node.append(link)
        self._current.node.extend(graph.node)
        self._current.initializer.extend(graph.initializer)
        return Value(graph.output[0].name)

    def _body(
        self, function: Callable[..., Any], inputs: list[Any], outputs: list[Any]
    ) -> Any:
        outer = self._current
        self._current = body = self._onnx.GraphProto(name=self._name("body"))
        results = function(*(self.input(self._name("in"), *kind) for kind in inputs))
        for result, kind in zip(results, outputs, strict=True):
            self._output(self._name("out"), result, *kind)
        self._current = outer
        return body

    def _output(self, name: str, x: Value, dtype: DTypeLike, shape: Any) -> None:
        self._current.node.append(self._onnx.helper.make_node("Identity", [x], [name]))
        self._current.output.append(self._describe(name, dtype, shape))

    def _name(self, hint: str) -> Value:
        return Value(f"sklmulti/{hint}_{next(self._numbers)}")

    def _import(self, domain: str, version: int) -> None:
        if all(opset.domain != domain for opset in self.model.opset_import):
            self.model.opset_import.add(domain=domain, version=version)

    def _element_type(self, dtype: DTypeLike) -> int:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def _describe(
        self, name: str, dtype: DTypeLike, shape: Sequence[Any] | None
    ) -> Any:
        make = self._onnx.helper.make_tensor_value_info
        return make(name, self._element_type(dtype), shape)

    def _as_value(self, value: Any) -> Value:
        if isinstance(value, Value):
            return value
        array, name = np.asarray(value), self._name("constant")
        if array.dtype.kind == "i" and not isinstance(value, np.ndarray):
            array = np.asarray(value, dtype=np.int64)
        if array.dtype.kind in "UO":
            tensor = self._onnx.numpy_helper.from_array(array.astype(object), name)
            self.model.graph.initializer.append(tensor)
        else:  # Built in place to save a copy, since it may be most of the model.
            little_endian = array.astype(array.dtype.newbyteorder("<"), copy=False)
            tensor = self.model.graph.initializer.add(name=name, dims=array.shape)
            tensor.data_type = self._element_type(array.dtype)
            tensor.raw_data = little_endian.tobytes()
        return name
