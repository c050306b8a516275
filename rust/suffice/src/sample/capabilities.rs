//! What a method takes beside plain rows in memory.

use serde::Serialize;

use super::data::Data;
use crate::error::{Error, Result};
use crate::response::Response;

/// The kinds of input that a method takes. Any other is refused before the method sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Capabilities {
    /// f(y) in columns, from [`Data::basis_values`] or [`Response::Functions`].
    pub functions: bool,
    /// [`Data::groups`].
    pub groups: bool,
    /// [`Data::covariates`].
    pub covariates: bool,
    /// [`Matrix::partitioned`](crate::Matrix::partitioned).
    pub partitions: bool,
    /// [`Covariances`](super::Covariances) in place of rows.
    pub covariances: bool,
}

impl Capabilities {
    /// None of them.
    pub const ROWS: Self = Self {
        functions: false,
        groups: false,
        covariates: false,
        partitions: false,
        covariances: false,
    };
    /// Partitions, as suits a method that needs only passes over the rows.
    pub const PARTITIONS: Self = Self { partitions: true, ..Self::ROWS };
    /// Given functions of y, as suits a method that has a basis.
    pub const FUNCTIONS: Self = Self { functions: true, ..Self::ROWS };

    pub(crate) fn check(self, method: &'static str, data: &Data<'_>) -> Result<()> {
        let has_functions = data.basis_values.is_some() || matches!(data.y, Response::Functions(_));
        let features = [
            (has_functions && !self.functions, "a basis of functions"),
            (data.groups.is_some() && !self.groups, "reduction within groups"),
            (data.covariates.is_some() && !self.covariates, "adjusting for covariates"),
        ];
        if let Some(&(_, feature)) = features.iter().find(|(is_lacking, _)| *is_lacking) {
            return Err(Error::Unsupported { feature, method });
        }
        if !self.partitions {
            data.x.all_rows().in_memory(method)?;
        }
        Ok(())
    }
}
