"""Small programs at the edges of StableHLO's meaning, which JAX's own harnesses seldom reach."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


@dataclasses.dataclass
class Case:
    """As much of one of JAX's harnesses as harnesses.py uses."""

    fullname: str
    dyn_fun: Callable[..., Any]
    arguments: tuple[Any, ...]

    def dyn_args_maker(self, _: Any) -> tuple[Any, ...]:
        return self.arguments


CASES: list[Case] = []
_rng = np.random.default_rng(0)


def floats(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    return _rng.standard_normal(shape).astype(dtype)


def complexes(*shape: int) -> np.ndarray:
    return floats(*shape) + 1j * floats(*shape)


def case(*arguments: Any) -> Callable[[Any], None]:
    return lambda function: CASES.append(Case(function.__name__, function, arguments))


EXTREMES = np.array([0.0, -0.0, 0.5, -1.5, 2.5, 300, -300, 3e9, -3e9, 1e19, 2e19, np.inf, -np.inf, np.nan], np.float32)
TIES = np.array([[1, 3, 3, -0.0, 0, 2, 3], [np.nan, 1, np.nan, -np.inf, np.inf, 0, 0], [-np.inf] * 7], np.float32)


@case(np.array([7, -7, 5, -(2**31), 0], np.int32), np.array([2, 2, 0, -1, 0], np.int32))
def integer_division(a: Any, b: Any) -> Any:
    return [op(a.astype(t), b.astype(t)) for op in (lax.div, lax.rem) for t in (np.int32, np.uint32, np.int8)]


@case(np.array([-5, 5, -5, 5, -5, 77], np.int32), np.array([1, 31, 32, 33, -1, 8], np.int32))
def shifts(x: Any, n: Any) -> Any:
    ops = lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic
    return [op(x.astype(t), n.astype(t)) for op in ops for t in (np.int32, np.uint8, np.int64)], lax.clz(x)


@case(EXTREMES)
def saturating_conversions(x: Any) -> Any:
    types = np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64, bool
    return [x.astype(source).astype(t) for source in (np.float32, np.float64, np.float16) for t in types]


@case(np.array([0.0, -0.0, 0.0, -0.0, 1], np.float32), np.array([-0.0, 0.0, 0.0, -0.0, 2], np.float32))
def signs_of_zeros(a: Any, b: Any) -> Any:
    return [jnp.signbit(x) for x in (lax.max(a, b), lax.min(a, b), lax.max(a, 0 * b), jax.nn.relu(a), lax.sign(a))]


@case(EXTREMES)
def rounding(x: Any) -> Any:
    exact = lax.round(x), lax.reduce_precision(x, 5, 2), lax.reduce_precision(x, 8, 0), lax.nextafter(x + 1, -x)
    return [lax.bitcast_convert_type(jnp.nan_to_num(y), np.int32) for y in exact], jnp.isfinite(x)


@case(np.arange(-20, 21, dtype=np.float32), EXTREMES)
def powers_and_roots(n: Any, x: Any) -> Any:
    return jnp.exp2(n / 7), jnp.log2(jnp.abs(x)), jnp.exp2(x[5:]), jnp.cbrt(n), lax.lgamma(n / 3 + 7), lax.erf(n / 9)


@case(np.arange(24, dtype=np.uint8).reshape(3, 2, 4) * 9)
def bitcasts_between_widths(x: Any) -> Any:
    words = ~lax.bitcast_convert_type(x, np.int32)
    return words, lax.bitcast_convert_type(words, np.uint16), lax.bitcast_convert_type(words, np.uint64)


@case(TIES)
def extrema_and_order(x: Any) -> Any:
    return x.argmax(1), x.argmin(1), x.argmax(0), jnp.sort(x), jnp.argsort(x, 0), lax.top_k(x, 4), (x > 0).argmax(1)


@case(_rng.integers(3, size=(3, 300), dtype=np.int32), floats(300))
def sorts_by_several_keys(keys: Any, x: Any) -> Any:
    return jnp.lexsort(keys), jnp.argsort(x, descending=True), jnp.sort(keys[0] + 1j * keys[1]), lax.top_k(x, 9)


@case(floats(3, 700), _rng.integers(9, size=(5, 7), dtype=np.int8))
def running_totals(x: Any, n: Any) -> Any:
    return x.cumsum(1), lax.cumsum(n, 0, reverse=True), lax.cummax(n, 1), lax.cumlogsumexp(x[:, :37], 1)


@case(_rng.integers(99, size=(5, 7, 3), dtype=np.int32))
def reductions_by_regions(x: Any) -> Any:
    zero, some = np.int32(0), np.int32(50)
    both = lax.reduce((x, x), (zero, some), lambda a, b: (a[0] + b[0], lax.min(a[1], b[1])), (0, 1))
    return both, lax.reduce(x, zero, lax.bitwise_xor, (1,)), lax.reduce(x, some, lax.max, (2,)), x[:0].sum(0)


@case(floats(5, 7), np.array([-9, -1, 0, 4, 4, 5, 99], np.int32), floats(7, 7))
def indices_out_of_range(x: Any, i: Any, rows: Any) -> Any:
    reads = [x.at[i].get(mode=mode) for mode in ("clip", "fill")]
    writes = x.at[i].add(rows), x.at[i].set(rows), x.at[i, i].mul(3), x.at[i[6]].set(1), x.at[:, i].max(0)
    return reads, writes, x.at[i].apply(jnp.sin), lax.dynamic_update_slice(x, rows[:2, :3], (i[6], i[0]))


@case(floats(6, 7))
def update_of_a_slice(u: Any) -> Any:
    return u.at[1:-1, 1:-1].set(u[:-2, 1:-1] + u[2:, 2:]), u.at[::2].add(1)


@case(floats(2, 7, 9, 3))
def pooling_gradients(x: Any) -> Any:
    def largest(x: Any) -> Any:
        return lax.reduce_window(x, -np.inf, lax.max, (1, 3, 2, 1), (1, 2, 2, 1), "SAME")

    def total(x: Any) -> Any:
        return lax.reduce_window(x, 0.0, lax.add, (1, 2, 3, 1), (1, 2, 1, 1), "SAME")

    # Rounding makes ties, of which the first must win.
    gradients = [jax.grad(lambda x, pool=pool: (pool(x) ** 2).sum())(jnp.round(x)) for pool in (largest, total)]
    return gradients, jax.jvp(largest, (x,), (x * x,))


@case(floats(2, 23, 21, 3))
def gradients_of_wide_pools_with_nans(x: Any) -> Any:
    x = jnp.where(x > 2.3, np.nan, jnp.round(x))

    def gradient(sizes: tuple[int, ...], strides: tuple[int, ...], padding: str) -> Any:
        y, pull = jax.vjp(lambda x: lax.reduce_window(x, -np.inf, lax.max, sizes, strides, padding), x)
        return pull(jnp.arange(y.size, dtype=y.dtype).reshape(y.shape))

    return [
        gradient(sizes, strides, padding)
        for sizes, strides in (
            ((1, 3, 3, 1), (1, 2, 2, 1)),
            ((1, 17, 17, 1), (1, 1, 2, 1)),
            ((2, 4, 5, 2), (1, 4, 3, 1)),
        )
        for padding in ("SAME", "VALID")
    ]


@case(floats(2, 9, 8, 3), floats(3, 3, 3, 5))
def convolution_gradients(x: Any, w: Any) -> Any:
    def loss(x: Any, w: Any) -> Any:
        return jnp.sin(lax.conv_general_dilated(x, w, (2, 2), "SAME", None, None, ("NHWC", "HWIO", "NHWC")) / 9).sum()

    return jax.grad(loss, (0, 1))(x, w)


@case(complexes(3, 5), complexes(5, 2))
def complex_numbers(a: Any, b: Any) -> Any:
    return a @ b, jnp.exp(a) / jnp.sqrt(a), jnp.abs(a).sum(0), a[::-1].cumsum(1), a.prod(0), a.at[0, 1].mul(b[0, 0])


@case(floats(5, 3, dtype=jnp.bfloat16), _rng.integers(-99, 99, size=(3, 7), dtype=np.int8))
def products_of_narrow_types(x: Any, n: Any) -> Any:
    return x @ x.T, lax.dot(n, n.T, preferred_element_type=np.int32), n @ n.T, (n > 0) @ (n.T > 50), x[0] @ x[1]


@case(floats(2, 9, 3, 8, dtype=jnp.bfloat16))
def attention_that_names_its_algorithm(x: Any) -> Any:
    result, backward = jax.vjp(lambda q: jax.nn.dot_product_attention(q, x[::-1], x, is_causal=True), x)
    return result, backward(x)


@case(np.array([1, 2], np.uint32))
def threefry(key: Any) -> Any:
    first, second = jax.random.split(key)
    return jax.random.bits(first, (3, 5)), jax.random.normal(second, (7,)), jax.random.permutation(key, 9)


@case(floats(20, 3), floats(3, 3))
def scan_and_its_gradient(xs: Any, w: Any) -> Any:
    def loss(w: Any, xs: Any) -> Any:
        return lax.scan(lambda h, x: (jnp.tanh(h @ w + x), h), xs[0], xs)[1].sum()

    return jax.value_and_grad(loss)(w, xs), jax.grad(loss)(w, xs[:3])


@case(np.int32(27), floats(3))
def loops_and_branches(n: Any, x: Any) -> Any:
    def turn(state: Any) -> Any:
        n, x, y = state
        x, y = lax.switch(n % 4, [lambda: (y, x), lambda: (x * 0.9, y), lambda: (x, y)])
        return lax.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), x, y

    return lax.while_loop(lambda state: state[0] > 1, turn, (n, x, -x)), lax.switch(n, [jnp.sin, jnp.cos], x)


@case(floats(40, 2), floats(40, 3, 2))
def small_systems_in_a_batch(y: Any, k: Any) -> Any:
    def solve(y: Any, k: Any) -> Any:
        def turn(i: Any, state: Any) -> Any:
            y, k = state
            slope = jnp.stack([y[1], -y[0]]) / jnp.linalg.norm(y)
            return y + np.array([0.1, 0.2, 0.05], np.float32) @ k, k.at[i % 3].set(slope)

        return lax.fori_loop(0, 11, turn, (y, k))

    return jax.vmap(solve)(y, k)


@case(floats(2, 5, 5), floats(2, 5, 3))
def solvers(a: Any, b: Any) -> Any:
    factor = jnp.linalg.cholesky(a @ a.mT + 5 * jnp.eye(5, dtype=a.dtype))
    return factor, jax.scipy.linalg.cho_solve((factor, True), jnp.tanh(b))
