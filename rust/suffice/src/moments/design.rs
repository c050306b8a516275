//! From the functions of a basis to a design, which takes a pass if they are free columns.

use super::pass::Pass;
use super::probe::Probe;
use super::whiten::whiten;
use crate::data::{Frame, Source};
use crate::error::Result;
use crate::exec::Execution;
use crate::response::{Design, Functions, Sample};

/// Makes functions ready for passes. Free columns get the accuracy and rank rule that X gets.
pub(super) fn design_of<'a>(
    functions: Functions<'a>,
    sample: &'a Sample<'a>,
    tolerance: f64,
    execution: &Execution<'_>,
) -> Result<Design<'a>> {
    let (matrix, selection) = match functions {
        Functions::Indicators(groups) => return Ok(Design::Indicators(groups)),
        Functions::Hats(knots) => return Design::hats(knots, &sample.y, execution),
        Functions::Computed(matrix) => (Box::new(matrix), None),
        Functions::Given(matrix) => (Box::new(matrix.clone()), sample.rows.selection()),
    };
    let x = Source::new(&matrix, selection);
    Probe::new(x, execution).check_unselected()?;
    let pass = Pass::new(x, &Design::Constant, &sample.rows, execution);
    let (_, whitened) = whiten(&pass, sample.data.resolved(tolerance), |_| Ok(()))?;
    let frame = Box::new(Frame::whitened(whitened.frame().places().to_vec(), whitened.whitening));
    Ok(Design::Columns { matrix, selection, frame })
}
