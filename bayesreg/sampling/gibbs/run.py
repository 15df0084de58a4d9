"""A whole run: the pilot, warm-up, and the stored draws, thinned further if they need it."""

import threading

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.datatree import derived_variables
from bayesreg.sampling.engine import FinishedChains
from bayesreg.sampling.gibbs.chain import Chain, Jump
from bayesreg.sampling.gibbs.outputs import model_variables
from bayesreg.sampling.gibbs.pilot import choose, most_thinning
from bayesreg.sampling.gibbs.state import Draws
from bayesreg.sampling.mixing import batch_inefficiency, bounded
from bayesreg.sampling.multimodal import Survey
from bayesreg.sampling.scaled_draws import is_large
from bayesreg.sampling.settings import Settings
from bayesreg.sampling.threads import ChainPool

_WARM_UP_DRAWS = 80
_JUDGED_DRAWS, _FEWEST_JUDGED = 1000, 200  # the start of each chain shows whether the pilot thinned enough
_WORST_INEFFICIENCY = 3.2  # above this, R-hat passes 1.01 by chance in 4 × 1,000 draws
_MOST_JUMP_EFFORT = 4  # jumps between modes are slow, and thinning more would seldom help them
_BATCH_CELLS = 1 << 17  # of draws that are converted at a time


def sample(regression: Regression, survey: Survey, settings: Settings) -> FinishedChains:
    """Each chain has its own generator, and every choice rests on draws alone, so a seed fixes the result."""
    pilot, *streams = np.random.Generator(np.random.SFC64(settings.seed)).spawn(1 + settings.chains)
    count, size = settings.chains, settings.draws
    with ChainPool(settings.threads, progress=settings.progress) as pool:
        kernel, thin = choose(regression, survey, settings, pilot, pool.tick)
        tune = _WARM_UP_DRAWS * thin if settings.tune is None else settings.tune
        chains = [
            Chain(kernel, rng, pool.tick, survey.start(rng, index)) for index, rng in enumerate(streams)
        ]
        keeps_latent = any(block.prior.keeps_latent for block in regression.blocks)
        draws = Draws.empty((count, size), chains[0].state, latent=keeps_latent)
        judged = min(size, _JUDGED_DRAWS) if settings.thin is None and size >= _FEWEST_JUDGED else 0
        # In a large fit, `beta` takes the place of b, one batch of draws at a time.
        in_place = is_large(draws.b) and kernel.count == len(regression.design.names)
        variables, lock = {"beta" if in_place else "beta_scaled": draws.b}, threading.Lock()
        if regression.has_clusters:
            variables["cluster_effect"] = draws.effects
        first_thin, jump = thin, survey.jump(effort=1)

        def begin(index: int) -> Floats | None:
            chains[index].warm_up(tune)
            return _fill_and_judge(chains[index], draws.part(index), 0, judged, thin, jump)

        def thin_further(index: int) -> Floats | None:
            for array in draws.part(index):
                array[: judged // 2] = array[judged % 2 + 1 : judged : 2]
            return _fill_and_judge(chains[index], draws.part(index), judged // 2, judged, thin, jump)

        def finish(index: int) -> None:
            own, rows = draws.part(index), max(1, _BATCH_CELLS // max(1, kernel.count))
            chains[index].fill(own.part(slice(judged, None)), thin, jump)
            for start in range(0, size, rows):
                batch = own.part(slice(start, start + rows))
                found = model_variables(regression, batch, streams[index])
                found |= derived_variables(regression, found | {"beta_scaled": batch.b})
                for name, values in found.items():  # those that are views of b come before `beta`
                    with lock:
                        if name not in variables:
                            variables[name] = np.empty((count, size, *values.shape[1:]), values.dtype)
                    variables[name][index, start : start + rows] = values

        pool.expect(count * (tune + size * thin))
        verdicts = pool.each(begin, count)
        most = min(most_thinning(kernel), _MOST_JUMP_EFFORT * thin) if jump else most_thinning(kernel)
        while judged and 2 * thin <= most and _too_correlated(verdicts, judged):
            thin *= 2
            jump = survey.jump(effort=thin // first_thin)
            pool.expect(count * (size - judged // 2) * thin)
            verdicts = pool.each(thin_further, count)
        pool.each(finish, count)
    totals = draws.failures[..., 0]
    failures = np.diff(totals, prepend=0).astype(int) if totals[:, -1].any() else np.zeros(totals.shape, int)
    statistics = {"failed_factorizations": (("chain", "draw"), failures)}
    sampling = settings.record("gibbs", kernel=kernel.name, tune=tune, thin=thin)
    return FinishedChains(variables, statistics, sampling, tuple(chain.position for chain in chains))


def _fill_and_judge(
    chain: Chain, draws: Draws, start: int, stop: int, thin: int, jump: Jump | None
) -> Floats | None:
    chain.fill(draws.part(slice(start, stop)), thin, jump)
    if not stop:
        return None
    draws = draws.part(slice(stop))
    b = bounded(draws.b) if chain.kernel.regression.favors_sparsity else draws.b
    return np.hstack(
        [batch_inefficiency(each) for each in (b, draws.flat, draws.scalars, draws.some_effects) if each.size]
    )


def _too_correlated(verdicts: list[Floats], judged: int) -> bool:
    """Short or few chains give noisy verdicts, and the worst of many is noisier still: allow for both."""
    inefficiency = np.mean(verdicts, axis=0)
    noise = np.sqrt(80 * np.log(inefficiency.size))
    allowance = noise * max(0.0, (judged * len(verdicts)) ** -0.5 - (4 * _JUDGED_DRAWS) ** -0.5)
    return bool(inefficiency.max() > _WORST_INEFFICIENCY * (1 + allowance))
