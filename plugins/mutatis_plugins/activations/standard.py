"""The built-in activations. A branch that is not taken stays finite, so that gradients do too."""

import math

from mutatis.extension import Math, Value, activation


@activation
def identity(x: Value, xp: Math) -> Value:
    """x."""
    return x


@activation
def tanh(x: Value, xp: Math) -> Value:
    """tanh(x)."""
    return xp.tanh(x)


@activation
def sigmoid(x: Value, xp: Math) -> Value:
    """1 / (1 + exp(-x))."""
    return xp.sigmoid(x)


@activation
def relu(x: Value, xp: Math) -> Value:
    """max(x, 0)."""
    return xp.maximum(x, 0)


@activation
def leaky_relu(x: Value, xp: Math) -> Value:
    """x above 0, and 0.01 x below."""
    return xp.where(x > 0, x, x * 0.01)


@activation
def gelu(x: Value, xp: Math) -> Value:
    """x times the normal distribution function of x."""
    return 0.5 * x * xp.erfc(-x / math.sqrt(2))


@activation
def elu(x: Value, xp: Math) -> Value:
    """x above 0, and exp(x) - 1 below."""
    return xp.where(x > 0, x, xp.expm1(xp.minimum(x, 0)))


@activation
def selu(x: Value, xp: Math) -> Value:
    """The scaled elu of self-normalising networks."""
    return 1.0507009873554805 * xp.where(x > 0, x, 1.6732632423543772 * xp.expm1(xp.minimum(x, 0)))


@activation
def clamped(x: Value, xp: Math) -> Value:
    """x, held within [-1, 1]."""
    return xp.clip(x, -1, 1)


@activation(name="abs")
def absolute(x: Value, xp: Math) -> Value:
    """The absolute value."""
    return xp.abs(x)


@activation
def hat(x: Value, xp: Math) -> Value:
    """max(1 - abs(x), 0)."""
    return xp.maximum(1 - xp.abs(x), 0)


@activation
def square(x: Value, xp: Math) -> Value:
    """x squared."""
    return x * x


@activation
def cube(x: Value, xp: Math) -> Value:
    """x cubed."""
    return x * x * x


@activation
def neat_sigmoid(x: Value, xp: Math) -> Value:
    """neat-python's sigmoid: sigmoid(5 x)."""
    return xp.sigmoid(5 * x)


@activation
def neat_tanh(x: Value, xp: Math) -> Value:
    """neat-python's tanh: tanh(2.5 x)."""
    return xp.tanh(2.5 * x)


@activation
def neat_sin(x: Value, xp: Math) -> Value:
    """neat-python's sin: sin(5 x), with 5 x held within [-60, 60]."""
    return xp.sin(xp.clip(5 * x, -60, 60))


@activation
def neat_gauss(x: Value, xp: Math) -> Value:
    """neat-python's gauss: exp(-5 x x), with x held within [-3.4, 3.4]."""
    return xp.exp(-5 * xp.clip(x, -3.4, 3.4) ** 2)


@activation
def neat_lelu(x: Value, xp: Math) -> Value:
    """neat-python's lelu: x above 0, and 0.005 x below."""
    return xp.where(x > 0, x, x * 0.005)


@activation
def neat_softplus(x: Value, xp: Math) -> Value:
    """neat-python's softplus: log(1 + exp(5 x)) / 5, with 5 x held within [-60, 60]."""
    return 0.2 * xp.log1p(xp.exp(xp.clip(5 * x, -60, 60)))


@activation
def neat_inv(x: Value, xp: Math) -> Value:
    """neat-python's inv: 1 / x, and 0 at 0."""
    return xp.where(x == 0, 0, 1 / xp.where(x == 0, 1, x))


@activation
def neat_log(x: Value, xp: Math) -> Value:
    """neat-python's log: log(max(x, 1e-7))."""
    return xp.log(xp.maximum(x, 1e-7))


@activation
def neat_exp(x: Value, xp: Math) -> Value:
    """neat-python's exp: exp(x), with x held within [-60, 60]."""
    return xp.exp(xp.clip(x, -60, 60))


@activation
def sin(x: Value, xp: Math) -> Value:
    """sin(x)."""
    return xp.sin(x)


@activation
def gauss(x: Value, xp: Math) -> Value:
    """exp(-x x)."""
    return xp.exp(-x * x)


@activation
def sharpneat_leaky_relu(x: Value, xp: Math) -> Value:
    """SharpNEAT's LeakyReLU: x above 0, and 0.001 x below."""
    return xp.where(x > 0, x, x * 0.001)


# A node stores its activation's place here, and an encoding's own follow. So this never changes.
STANDARD_ACTIVATIONS = (
    identity, tanh, sigmoid, relu, leaky_relu, gelu, elu, selu, clamped, absolute, hat, square,
    cube, neat_sigmoid, neat_tanh, neat_sin, neat_gauss, neat_lelu, neat_softplus, neat_inv,
    neat_log, neat_exp, sin, gauss, sharpneat_leaky_relu,
)  # fmt: skip
