"""From the argument `prior`, which may be a dict by term, to the blocks of a design's columns."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bayesreg._util.names import listing
from bayesreg._util.types import Mask
from bayesreg.design.by_column import key_columns, key_parts
from bayesreg.encoding.dataset import Encoder
from bayesreg.errors import BayesregError
from bayesreg.model.block import REST, BlockPrior
from bayesreg.priors.base import Prior
from bayesreg.priors.informative import Flat
from bayesreg.priors.laplace import ParkCasella

type Key = str | tuple[str, ...]
type Priors = Prior | Flat | Mapping[Key, Prior | Flat] | None

_TAKEN = ("cluster", "penalized", "unpenalized", "raw", "rest")  # they start the model's own names


class PriorsByTerm(NamedTuple):
    named: dict[Key, Prior | Flat]
    rest: Prior | Flat | None  # None is the default

    @classmethod
    def of(cls, given: Any) -> PriorsByTerm:
        if isinstance(given, Prior | Flat | None):
            return cls({}, given)
        if not isinstance(given, Mapping):
            raise BayesregError(
                f"prior must be a prior such as br.ParkCasella(), or a dict of them by term, not {given!r}."
            )
        for key, prior in given.items():
            if not (key_parts(key) and all(isinstance(part, str) for part in key_parts(key))):
                raise BayesregError(
                    f'A key of prior must be a term, a tuple of terms, a pattern such as "gene_*", or "." '
                    f"for the rest, not {key!r}."
                )
            if not isinstance(prior, Prior | Flat):
                raise BayesregError(f"The prior of {key!r} must be one such as br.Flat(), not {prior!r}.")
        return cls({key: prior for key, prior in given.items() if key != REST}, given.get(REST))

    def flat(self, encoder: Encoder) -> Mask:
        return self._having(encoder, lambda prior: isinstance(prior, Flat))

    def unscaled(self, encoder: Encoder) -> Mask:
        """The columns whose priors are in the data's units."""
        return self._having(encoder, lambda prior: isinstance(prior, Prior) and not prior.is_scaled)

    def blocks(self, encoder: Encoder) -> list[BlockPrior]:
        """The rest come last. `Flat` makes no block, so its columns must have a penalty factor of 0."""
        owners, blocks = self._owners(encoder), []
        for k, (key, prior) in enumerate(self.named.items()):
            if isinstance(prior, Prior):
                columns = tuple(np.flatnonzero(owners == k).tolist())
                blocks.append(BlockPrior(prior, _name(key), columns, prior.is_scaled, key))
        if isinstance(self.rest, Prior):
            blocks.append(BlockPrior(self.rest, is_scaled=self.rest.is_scaled))
        elif not blocks or (self.rest is None and (owners == len(self.named)).any()):
            blocks.append(BlockPrior(ParkCasella()))
        if blocks[1:] and (ruled := [each for each in blocks if isinstance(each.prior.strength, str)]):
            raise BayesregError(
                f"{ruled[0].prior.strength!r} chooses the strength of one prior, and here there are "
                f"{len(blocks)}. Leave {ruled[0].prior.strength_name} at its default, to learn it."
            )
        return blocks

    def _having(self, encoder: Encoder, test: Any) -> Mask:
        return np.array([test(prior) for prior in (*self.named.values(), self.rest)])[self._owners(encoder)]

    def _owners(self, encoder: Encoder) -> Any:
        """The place of each column's key. The rest have the next."""
        keys, owners = list(self.named), np.full(len(encoder.names), len(self.named))
        if not keys:
            return owners
        for k, (key, columns) in enumerate(key_columns(keys, encoder, "prior= (--prior-for)").items()):
            if taken := [j for j in columns if owners[j] < k]:
                raise BayesregError(
                    f"The term {encoder.term_of(taken[0])!r} matches both {keys[owners[taken[0]]]!r} and "
                    f"{key!r} in prior= (--prior-for). Give each term one prior."
                )
            owners[columns] = k
        if self.rest is not None and (owners < len(keys)).all():
            raise BayesregError(f'"." in prior matches nothing: {listing(map(repr, keys))} take every term.')
        return owners


def _name(key: Key) -> str:
    """One that PyMC and netCDF take as the start of a variable's."""
    parts = key_parts(key)
    name = re.sub(r"/|::|[\x00-\x1f]", "_", ",".join((parts[0], "…", parts[-1]) if parts[3:] else parts))
    return f"({name})" if name in _TAKEN else name
