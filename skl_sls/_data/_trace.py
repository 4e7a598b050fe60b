"""Follow the columns of ``X`` through Pipelines and ColumnTransformers, fitted or not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.pipeline import Pipeline

from ._layout import DERIVED, Layout

#: The fit parameters that reach a step: from the name that the step sees to the user's.
Routes = Mapping[str, str]


class Branch(NamedTuple):
    """One transformer of a ColumnTransformer, or its remainder."""

    name: str
    step: Any
    #: As they are given; None for the remainder.
    columns: Any
    #: Where they are in the owner's input; None if only a fit can tell.
    positions: list[int] | None
    input: Layout

    @property
    def where(self) -> str:
        """How a message refers to it."""
        return _where(self.name)


class Tracer:
    """Takes a `Layout` through an estimator. A subclass says what happens at the single steps."""

    def follow(self, step: Any, layout: Layout, routes: Routes) -> Layout:
        """Return the layout of a step's output, from that of its input."""
        if step is None or isinstance(step, str):
            return layout.take([]) if step == "drop" else layout
        if isinstance(step, Pipeline):
            return self._pipeline(step, layout, routes)
        if isinstance(step, ColumnTransformer):
            branches = _branches(step, layout)
            outputs = [(one.name, self._branch(one)) for one in branches if one.input.sources]
            return self._join(step, layout, branches, outputs)
        return self._step(step, layout, routes)

    def _step(self, step: Any, layout: Layout, routes: Routes) -> Layout:
        """Pass through any other step."""
        raise NotImplementedError

    def _pipeline(self, pipeline: Pipeline, layout: Layout, routes: Routes) -> Layout:
        for number, (name, step) in enumerate(pipeline.steps):
            # With metadata routing they have no prefix, and those for columns are the last step's.
            prefixes = (f"{name}__", "") if number == len(pipeline.steps) - 1 else (f"{name}__",)
            own = {
                short: key
                for prefix in prefixes
                for long, key in routes.items()
                if long.startswith(prefix)
                if (short := long.removeprefix(prefix)) and (prefix or "__" not in short)
            }
            output = self._pipeline_step(pipeline, number, layout, own)
            layout = replace(output, steps=None if layout.steps is None else (*layout.steps, step))
        return layout

    def _pipeline_step(
        self, pipeline: Pipeline, number: int, layout: Layout, routes: Routes
    ) -> Layout:
        return self.follow(pipeline.steps[number][1], layout, routes)

    def _branch(self, branch: Branch) -> Layout:
        return self.follow(branch.step, branch.input, {})

    def _join(
        self,
        owner: ColumnTransformer,
        layout: Layout,
        branches: Sequence[Branch],
        outputs: Sequence[tuple[str, Layout]],
    ) -> Layout:
        """Put the branches' outputs side by side, named as their owner names them."""
        prefix = owner.verbose_feature_names_out
        return Layout(
            [source for _, output in outputs for source in output.sources],
            [_prefixed(prefix, step, name) for step, output in outputs for name in output.names],
        )


def _branches(owner: ColumnTransformer, layout: Layout) -> list[Branch]:
    listed, remainder = owner.transformers, owner.remainder
    if hasattr(owner, "transformers_"):
        listed = owner.transformers_[: len(listed)]
        remainder = owner.named_transformers_.get("remainder", "drop")
    branches = []
    taken: set[int] = set()
    for name, step, columns in listed:
        positions = _positions(_where(name), columns, layout)
        part = layout.scrambled() if positions is None else layout.take(positions)
        branches.append(Branch(name, step, columns, positions, part))
        taken.update(positions or ())
    rest = [i for i, source in enumerate(layout.sources) if i not in taken or source == DERIVED]
    part = layout.take(rest)
    if rest and any(branch.positions is None for branch in branches):
        part = part.scrambled()
    return [*branches, Branch("remainder", remainder, None, rest, part)]


def _positions(where: str, columns: Any, layout: Layout) -> list[int] | None:
    if isinstance(columns, make_column_selector) and layout.head is not None:
        return layout.head.columns.get_indexer_for(columns(layout.head)).tolist()
    # Any other function picks for itself, among whatever columns it is given.
    return None if callable(columns) else layout.find(where, columns)


def _where(name: str) -> str:
    return f"The ColumnTransformer's {name!r}"


def _prefixed(prefix: Any, step: str, name: str) -> str:
    if not (name and prefix):
        return name
    if callable(prefix):
        return prefix(step, name)
    pattern = "{transformer_name}__{feature_name}" if prefix is True else prefix
    return pattern.format(transformer_name=step, feature_name=name)
