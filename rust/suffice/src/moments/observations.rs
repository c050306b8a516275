//! Whether there are rows enough for a fit, and whitening X if there are. Repeated rows can hide that
//! there are too few.

use std::collections::HashMap;

use super::canonical::Canonical;
use super::pass::Extent;
use super::probe::Probe;
use super::regression::Regression;
use super::survey::{Survey, survey};
use super::whiten::{Whitened, whiten};
use crate::data::Centres;
use crate::error::{Column, Error, Result};
use crate::exec::Execution;
use crate::response::Sample;
use crate::warning::Warning;

/// Whether the sample holds this many separate observations of `columns` varying columns.
///
/// Equal rows of X count once, unless they coincide by chance, as in a contingency table. The signs
/// of chance are that some differ in y, and that there are not many more columns than patterns.
pub(crate) fn has_observations(
    sample: &Sample<'_>,
    columns: usize,
    enough: usize,
    execution: &Execution<'_>,
) -> Result<bool> {
    let (x, counts_suffice) = (sample.x(), sample.rows.total() >= enough as f64);
    if let Some(summed) = sample.data.summed {
        return Ok(counts_suffice && summed.rows >= enough);
    }
    if !counts_suffice && x.rows() < enough {
        return Ok(false);
    }
    let probe = Probe::new(x, execution);
    if probe.first_rows_differ(enough)? {
        return Ok(true);
    }
    let (mut seen, mut y_differs) = (HashMap::new(), false);
    probe.any_hash(enough, |row, hash| {
        y_differs |= *seen.entry(hash).or_insert(sample.y[row]) != sample.y[row];
        seen.len() >= enough || (y_differs && counts_suffice && 2 * seen.len() >= columns)
    })
}

impl Regression<'_> {
    pub(super) fn row_count(&self) -> usize {
        self.sample.data.summed.map_or(self.sample.rows.count(), |summed| summed.rows)
    }

    /// The number of distinct rows of X, or `enough` if there are more. Sums cannot tell, and count all.
    fn distinct_rows(&self, enough: usize) -> Result<usize> {
        match self.sample.data.summed {
            Some(summed) => Ok(summed.rows.min(enough)),
            None => Probe::new(self.sample.x(), self.execution).distinct_rows(enough),
        }
    }

    /// Whitens X, refusing so few rows that a perfect fit is automatic.
    pub(crate) fn whiten(&self, tolerance: f64) -> Result<(Survey, Whitened)> {
        let basis_size = self.spent();
        whiten(&self.pass(), self.sample.data.resolved(tolerance), |rank| {
            let least = rank + basis_size + 1;
            // Centring within slices caps the rank at n - slices, so reaching the cap is the sign.
            let capped = matches!(self.centres, Some(Centres::Groups(_)))
                && self.sample.groups.is_none()
                && !self.sample.data.from_covariances;
            let rows = if capped { self.distinct_rows(least + 1)? } else { self.row_count() };
            if rows < least + usize::from(capped) {
                return Err(Error::TooFewRows {
                    rows,
                    rank: rank + usize::from(capped) * basis_size,
                    basis_size,
                });
            }
            self.sample.rows.check_total(least)
        })
    }

    /// Whitens X if it has enough distinct rows. With fewer, every column is a combination of others,
    /// so dependence means nothing: all columns that vary are kept, and none is whitened.
    pub(crate) fn whiten_if_tall(&self, tolerance: f64) -> Result<(Survey, Option<Whitened>)> {
        let (pass, x) = (self.pass(), self.sample.x());
        let is_tall = |columns: usize| {
            let enough = columns + self.spent() + 1;
            Ok(self.row_count() >= enough && self.distinct_rows(enough)? == enough)
        };
        if !is_tall(x.columns())? {
            let wide = survey(&pass, Extent::Diagonal)?;
            if !is_tall(wide.places.len())? {
                return Ok((wide, None));
            }
        }
        whiten(&pass, self.sample.data.resolved(tolerance), |_| Ok(()))
            .map(|(survey, whitened)| (survey, Some(whitened)))
    }

    /// The caveat for a singular Sres. It fails instead if repeated rows are the cause.
    pub(crate) fn exact_fit_warning(
        &self,
        whitened: &Whitened,
        canonical: &Canonical,
    ) -> Result<Option<Warning>> {
        Ok(self.exact_column(whitened, canonical)?.map(|column| Warning::ExactFit { column }))
    }

    /// Refuses a singular Sres, for a method that then has no fit.
    pub(crate) fn refuse_exact_fit(
        &self,
        whitened: &Whitened,
        canonical: &Canonical,
        method: &'static str,
    ) -> Result<()> {
        self.exact_column(whitened, canonical)?
            .map_or(Ok(()), |column| Err(Error::ExactFit { column, method }))
    }

    /// The column that is most to blame if Sres is singular.
    fn exact_column(&self, whitened: &Whitened, canonical: &Canonical) -> Result<Option<Column>> {
        if !canonical.is_exact() {
            return Ok(None);
        }
        let (rank, basis_size) = (whitened.rank(), self.spent());
        let rows = self.distinct_rows(rank + basis_size + 1)?;
        if rows <= rank + basis_size {
            return Err(Error::TooFewRows { rows, rank, basis_size });
        }
        let loadings = (&whitened.whitening.matrix * canonical.directions.column(0))
            .component_mul(&whitened.deviations());
        Ok(Some(self.column_name(whitened.places[loadings.iamax()])))
    }
}
