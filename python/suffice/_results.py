"""The results of statistical tests."""

from suffice._matrix import Floats
from suffice._table import Section, Table


class DimensionTest(Table):
    """The evidence for each dimension. It prints as a table.

    Attributes
    ----------
    dimension : int
        The chosen dimension: the first that is not rejected, or the one of least criterion.
    statistic, df, pvalue : ndarray
        Entry d tests dimension d against a larger one. Empty if the rule minimises a criterion.
    level : float
        The level at which the p-values were read.
    criterion : ndarray
        Entry d is the criterion at dimension d. Empty if the rule uses tests.
    """

    def __init__(
        self,
        name: str,
        dimension: int,
        level: float,
        statistic: Floats,
        df: Floats,
        pvalue: Floats,
        criterion: Floats,
    ) -> None:
        self.dimension, self.level, self.criterion = dimension, level, criterion
        self.statistic, self.df, self.pvalue = statistic, df, pvalue
        if criterion.size:
            section = Section(["dimension", name], enumerate(criterion))
            verdict = f"Chosen dimension: {dimension}."
        else:
            rows = zip(range(df.size), statistic, df, pvalue, strict=True)
            section = Section(["dimension", "statistic", "df", "p-value"], rows)
            verdict = f"Chosen dimension at level {level:.3g}: {dimension}."
        super().__init__(f"Choice of dimension by {name}", [section], [verdict])


class QuadraticTest(Table):
    """An F test of whether the quadratic term is needed. It prints as a table.

    Attributes
    ----------
    statistic : float
    df : tuple of float
        The degrees of freedom of the numerator and of the denominator.
    pvalue : float
        A small value says that the linear reduction alone is not sufficient.
    dimension : int
        The dimension of the linear reduction.
    """

    def __init__(
        self, statistic: float, df: tuple[float, float], pvalue: float, dimension: int
    ) -> None:
        self.statistic, self.df, self.pvalue, self.dimension = statistic, df, pvalue, dimension
        header = ["dimension", "F statistic", "df", "residual df", "p-value"]
        super().__init__(
            "Test of the quadratic term",
            [Section(header, [(dimension, statistic, *df, pvalue)])],
            ["A small p-value says that the linear reduction alone is not sufficient."],
        )
