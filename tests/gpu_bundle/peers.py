#!/usr/bin/env python3
"""Copies Frit's benchmark table from standard input, adding the same workloads in JAX and PyTorch.

Arguments are on the device, and TF32 is off. PyTorch's eager products are cuBLAS's.
"""

import importlib
import math
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Array = Any


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    low: float = -1
    high: float = 1
    dtype: str = "float32"


@dataclass(frozen=True)
class Workload:
    function: Callable[..., Any]
    inputs: list[Input]
    # This many of the first arguments are variables, whose new values are the first results.
    variables: int = 0


class Jax:
    name = "jax.jit"

    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.device = self.jax.devices("gpu")[0]
        self.np = self.jax.numpy
        self.erf, self.rsqrt, self.softmax = self.jax.lax.erf, self.jax.lax.rsqrt, self.jax.nn.softmax

    def gelu(self, x: Array) -> Array:
        return self.jax.nn.gelu(x, approximate=False)

    def layer_norm(self, x: Array, gain: Array, shift: Array) -> Array:
        return (self.jax.nn.standardize(x.astype("float32"), epsilon=1e-5) * gain + shift).astype(x.dtype)

    def positions(self, count: int) -> Array:
        return self.np.arange(count)

    def assign(self, variable: Array, value: Array) -> Array:
        return value

    def make(self, spec: Input) -> Array:
        values = self.jax.random.uniform(self.jax.random.key(0), spec.shape, minval=spec.low, maxval=spec.high)
        return values >= 1 if spec.dtype == "bool" else values.astype(spec.dtype)

    def compile(self, workload: Workload) -> Callable[..., Any]:
        return self.jax.jit(workload.function, donate_argnums=tuple(range(workload.variables)))

    def wait(self, results: Any) -> None:
        self.jax.block_until_ready(results)


class Torch:
    name = "torch eager"

    def __init__(self) -> None:
        self.np = importlib.import_module("torch")
        self.np.cuda.init()
        self.np.set_float32_matmul_precision("highest")
        self.erf, self.rsqrt, self.softmax = self.np.erf, self.np.rsqrt, self.np.softmax
        self.gelu = self.np.nn.functional.gelu

    def layer_norm(self, x: Array, gain: Array, shift: Array) -> Array:
        return self.np.nn.functional.layer_norm(x, gain.shape, gain.to(x.dtype), shift.to(x.dtype))

    def positions(self, count: int) -> Array:
        return self.np.arange(count, device="cuda")

    def assign(self, variable: Array, value: Array) -> Array:
        return variable.copy_(value)

    def make(self, spec: Input) -> Array:
        values = self.np.empty(spec.shape, device="cuda").uniform_(spec.low, spec.high)
        return values >= 1 if spec.dtype == "bool" else values.to(getattr(self.np, spec.dtype))

    def compile(self, workload: Workload) -> Callable[..., Any]:
        return workload.function

    def wait(self, results: Any) -> None:
        self.np.cuda.synchronize()


class CompiledTorch(Torch):
    name = "torch.compile"

    def compile(self, workload: Workload) -> Callable[..., Any]:
        self.np.compiler.reset()
        return self.np.compile(workload.function, dynamic=False)


Peer = Jax | Torch


def norm_weights(width: int) -> list[Input]:
    return [Input((width,), 0.7, 1.3), Input((width,), -0.1, 0.1)]


def bias_gelu_layernorm(peer: Peer, scale: str) -> Workload:
    def step(x: Array, residual: Array, bias: Array, gain: Array, shift: Array) -> Array:
        return peer.layer_norm(peer.gelu(x + bias) + residual, gain, shift)

    shape = (4096 * int(scale), 768)
    return Workload(step, [Input(shape, -2, 2), Input(shape), Input((768,), -0.1, 0.1), *norm_weights(768)])


def masked_softmax(peer: Peer, scale: str) -> Workload:
    def step(scores: Array, is_token: Array) -> Array:
        index = peer.positions(256)
        return peer.softmax(peer.np.where((index <= index[:, None]) & is_token, scores / 8, -1e9), -1)

    batch = 8 * int(scale)
    return Workload(step, [Input((batch, 12, 256, 256), -16, 16), Input((batch, 1, 1, 256), 0, 8, "bool")])


def adam_update(peer: Peer, scale: str) -> Workload:
    layer = [(512, 1536), (512, 512), (512, 1024), (1024,), (1024, 512), (512,)]
    shapes = [(shape[0] * int(scale), *shape[1:]) for shape in 4 * layer]

    def step(steps: Array, *arrays: Array) -> list[Array]:
        state, gradients = arrays[: -len(shapes)], arrays[-len(shapes) :]
        energy = sum((gradient * gradient).sum() for gradient in gradients)
        clip = peer.np.clip(peer.rsqrt(energy), None, 1)
        results = [peer.assign(steps, steps + 1)]
        rate = 1e-3 * peer.np.sqrt(1 - 0.999 ** results[0]) / (1 - 0.9 ** results[0])
        for i, gradient in enumerate(gradients):
            weight, mean, square = state[3 * i : 3 * i + 3]
            clipped = gradient * clip
            mean = peer.assign(mean, mean + (clipped - mean) * 0.1)
            square = peer.assign(square, square + (clipped * clipped - square) * 0.001)
            results += [peer.assign(weight, weight - rate * mean / (peer.np.sqrt(square) + 1e-8)), mean, square]
        return [*results, peer.np.sqrt(energy)]

    ranges = [(-0.02, 0.02), (-1e-4, 1e-4), (1e-8, 1e-7)]
    variables = [Input((), 100, 101)] + [Input(shape, *bounds) for shape in shapes for bounds in ranges]
    return Workload(step, variables + [Input(shape, -1e-3, 1e-3) for shape in shapes], len(variables))


def black_scholes(peer: Peer, scale: str) -> Workload:
    def cdf(x: Array) -> Array:
        return 0.5 + 0.5 * peer.erf(x * math.sqrt(0.5))

    def step(spot: Array, strike: Array, years: Array, rate: Array, volatility: Array) -> list[Array]:
        deviation = volatility * peer.np.sqrt(years)
        d1 = (peer.np.log(spot / strike) + rate * years) / deviation + 0.5 * deviation
        payment = strike * peer.np.exp(-rate * years) * cdf(d1 - deviation)
        vega = spot * peer.np.exp(-0.5 * d1 * d1) * peer.np.sqrt(years) * (2 * math.pi) ** -0.5
        theta = -0.5 * vega * volatility / years - rate * payment
        return [spot * cdf(d1) - payment, cdf(d1), vega, theta, years * payment]

    ranges = [(80, 120), (80, 120), (0.25, 3), (0.01, 0.06), (0.15, 0.6)]
    return Workload(step, [Input((2_000_000 * int(scale),), *bounds) for bounds in ranges])


def nbody(peer: Peer) -> Workload:
    def step(position: Array, mass: Array) -> list[Array]:
        offset = position[None] - position[:, None]
        closeness = peer.rsqrt((offset * offset).sum(2) + 0.01)
        pull = (mass * closeness**3)[:, :, None]
        return [mass[:, None] * (pull * offset).sum(1), -(mass * closeness).sum(1)]

    return Workload(step, [Input((1024, 3), -2, 2), Input((1024,), 0.5, 2)])


def transformer_layer(peer: Peer, dtype: str) -> Workload:
    def step(x: Array, *weights: Array) -> Array:
        def dense(index: int, x: Array) -> Array:
            return x @ weights[2 * index] + weights[2 * index + 1]

        query, key, value = (dense(i, x).reshape(8, 256, 12, 64).swapaxes(1, 2) for i in range(3))
        context = peer.softmax(query @ key.swapaxes(2, 3) * 0.125, -1) @ value
        x = peer.layer_norm(x + dense(3, context.swapaxes(1, 2).reshape(x.shape)), *weights[12:14])
        return peer.layer_norm(x + dense(5, peer.gelu(dense(4, x))), *weights[14:])

    inputs = [Input((8 * 256, 768), dtype=dtype)]
    for depth, width in 4 * [(768, 768)] + [(768, 3072), (3072, 768)]:
        inputs += [Input((depth, width), -(depth**-0.5), depth**-0.5, dtype), Input((width,), -0.1, 0.1, dtype)]
    return Workload(step, inputs + 2 * norm_weights(768))


def gemm(peer: Peer, dtype: str, size: str) -> Workload:
    return Workload(lambda a, b: a @ b, 2 * [Input((int(size), int(size)), dtype=dtype)])


WORKLOADS: dict[str, Callable[..., Workload]] = {
    build.__name__: build
    for build in (bias_gelu_layernorm, masked_softmax, adam_update, black_scholes, nbody, transformer_layer, gemm)
}


def seconds_per_call(peer: Peer, workload: Workload) -> float:
    """The best of five batches of calls, each about 50 ms long."""
    function = peer.compile(workload)
    arguments = [peer.make(spec) for spec in workload.inputs]

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            results = function(*arguments)
            if workload.variables:
                arguments[: workload.variables] = results[: workload.variables]
        peer.wait(results)
        return (time.perf_counter() - start) / calls

    batch(2)
    calls = min(max(int(0.05 / batch(5)), 3), 2000)
    return min(batch(calls) for _ in range(5))


def available_peers() -> list[Peer]:
    peers: list[Peer] = []
    kinds: list[type[Peer]] = [Jax, CompiledTorch, Torch]
    for kind in kinds:
        try:
            peers.append(kind())
        except (ImportError, RuntimeError, AssertionError) as error:
            print(f"no {kind.name}: {error}", file=sys.stderr)
    return peers


def cell(peer: Peer, row: str) -> str:
    name, *options = row.split(" ")[0].split("/")
    if name == "workload":
        return f" {peer.name:>14}"
    if name not in WORKLOADS:
        return ""
    try:
        return f" {seconds_per_call(peer, WORKLOADS[name](peer, *options)) * 1e6:14.1f}"
    except Exception as error:  # One peer's failure should not cost the rest of the table.
        print(f"{peer.name} failed on {name}: {error}", file=sys.stderr)
        return f" {'failed':>14}"


def main() -> None:
    rows = sys.stdin.read().splitlines()  # All of it first, so that Frit has the GPU to itself.
    peers = available_peers()
    for row in rows:
        print(row + "".join(cell(peer, row) for peer in peers), flush=True)


if __name__ == "__main__":
    main()
