//! A pass as a value, so that it can run here or be sent to the partitions of a matrix.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::Array2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::pass::Pass;
use crate::data::{Centres, Frame, Matrix, Partitions, Source};
use crate::error::{Error, Result};
use crate::exec::{Execution, Merge};
use crate::response::{Design, Groups, Knots};

/// One reading of the rows, whose sums over runs of rows merge.
pub(crate) trait Job: Serialize + DeserializeOwned {
    /// Its name in `distributed::JOBS`.
    const NAME: &'static str;
    type Sums: Merge + Serialize + DeserializeOwned;

    /// Whether it looks at any of these rows.
    fn wants(&self, _rows: &Range<usize>) -> bool {
        true
    }

    fn run(&self, part: Part<'_>) -> Result<Self::Sums>;
}

/// A run of rows that are at hand.
pub(crate) struct Part<'a> {
    pub pass: Pass<'a>,
    /// The number of the first among all rows.
    pub first: usize,
    /// A number for each row to read, and the same count for each row to write. Either may be empty.
    pub input: &'a [f64],
    pub output: &'a mut [f64],
}

impl Pass<'_> {
    pub(crate) fn run<J: Job>(&self, job: &J) -> Result<J::Sums> {
        self.run_with(job, &[], &mut [])
    }

    pub(crate) fn run_with<J: Job>(
        &self,
        job: &J,
        input: &[f64],
        output: &mut [f64],
    ) -> Result<J::Sums> {
        let of_design = self.design.source().and_then(|source| source.matrix.partitions());
        match self.x.matrix.partitions().or(of_design) {
            Some(partitions) => self.distribute(partitions, job, input, output),
            None => job.run(Part { pass: *self, first: 0, input, output }),
        }
    }

    fn distribute<J: Job>(
        &self,
        partitions: &dyn Partitions,
        job: &J,
        input: &[f64],
        output: &mut [f64],
    ) -> Result<J::Sums> {
        let mut start = 0;
        let mut wanted = Vec::new();
        for (index, &height) in partitions.heights().iter().enumerate() {
            let rows = self.x.position(start)..self.x.position(start + height);
            wanted.extend((!rows.is_empty() && job.wants(&rows)).then_some((
                index,
                start..start + height,
                rows,
            )));
            start += height;
        }
        let outputs = output.len() / self.x.rows();
        let (mut left, mut total) = (&wanted[..], None::<J::Sums>);
        while let Some((_, _, Range { start, .. })) = left.first() {
            self.execution.checkpoint(wanted.len() - left.len(), wanted.len())?;
            let count =
                left.partition_point(|(.., rows)| rows.end - start <= partitions.rows_per_call());
            let (call, rest) = left.split_at(count.max(1));
            let requests = call.iter().map(|(index, stored, rows)| {
                let shipment = Shipment::new(self, stored, rows, input, outputs);
                (*index, encode(&(Header::of::<J>(), job, shipment)))
            });
            let (_, sums, written): Reply<J> = decode(&partitions.run(requests.collect())?)?;
            let to = &mut output[outputs * start..outputs * call[call.len() - 1].2.end];
            if written.len() != to.len() {
                return Err(Error::Message("a reply lacks some of the partitions"));
            }
            to.copy_from_slice(&written);
            match &mut total {
                Some(total) => total.merge(sums),
                None => total = Some(sums),
            }
            left = rest;
        }
        Ok(total.expect("a job wants some row"))
    }
}

/// The start of every request and reply.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    version: String,
    pub job: String,
}

impl Header {
    fn of<J: Job>() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").into(), job: J::NAME.into() }
    }

    pub(crate) fn read(message: &[u8]) -> Result<Self> {
        let header: Self = decode(message)?;
        let same = header.version == env!("CARGO_PKG_VERSION");
        if same {
            Ok(header)
        } else {
            Err(Error::Message("the workers have another version of suffice"))
        }
    }
}

type Reply<J> = (Header, <J as Job>::Sums, Vec<f64>);

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every sequence here knows its length")
}

fn decode<T: DeserializeOwned>(message: &[u8]) -> Result<T> {
    postcard::from_bytes(message).map_err(|_| Error::Message("a message is damaged"))
}

pub(crate) fn serve<J: Job>(
    request: &[u8],
    block: &Matrix<'_>,
    execution: &Execution<'_>,
) -> Result<Vec<u8>> {
    let (header, job, shipment): (Header, J, Shipment<'_>) = decode(request)?;
    let Shipment { shape, selection, first, x, centres, design, weights, total, input, outputs } =
        shipment;
    if block.shape() != shape {
        return Err(Error::Message("a partition has changed its shape between passes"));
    }
    let (x, selection) = (x.map(Matrix::from), selection.as_deref());
    let x = x.as_ref().map_or(Source::new(block, selection), |x| Source::new(x, None));
    let design = match &design {
        ShippedDesign::Constant => Design::Constant,
        ShippedDesign::Indicators(groups) => Design::Indicators(Cow::Borrowed(groups)),
        ShippedDesign::Hats { knots, y, rank } => {
            Design::Hats { knots: knots.clone(), y, rank: *rank }
        }
        ShippedDesign::Columns { values, frame } => Design::Columns {
            matrix: Box::new(
                values.as_ref().map_or_else(|| block.clone(), |values| values.view().into()),
            ),
            selection: selection.filter(|_| values.is_none()),
            frame: frame.clone(),
        },
    };
    let pass = Pass {
        x: x.less(centres.as_ref()),
        design: &design,
        weights: weights.as_deref(),
        total,
        execution,
    };
    let mut output = vec![0.0; outputs * x.rows()];
    let sums = job.run(Part { pass, first, input: &input, output: &mut output })?;
    Ok(encode(&(header, sums, output)))
}

pub(crate) fn merge<J: Job>(first: &[u8], others: &[&[u8]]) -> Result<Vec<u8>> {
    let mut merged: Reply<J> = decode(first)?;
    for reply in others {
        let (_, sums, written): Reply<J> = decode(reply)?;
        merged.1.merge(sums);
        merged.2.extend(written);
    }
    Ok(encode(&merged))
}

/// All that a pass reads on one partition, but for the partition itself.
#[derive(Serialize, Deserialize)]
struct Shipment<'a> {
    shape: (usize, usize),
    selection: Option<Vec<usize>>,
    first: usize,
    /// The columns of the pass, if the partition holds those of the design instead.
    x: Option<Array2<f64>>,
    centres: Option<Centres>,
    design: ShippedDesign<'a>,
    weights: Option<Cow<'a, [f64]>>,
    total: f64,
    input: Cow<'a, [f64]>,
    /// How many numbers the job writes for each row.
    outputs: usize,
}

#[derive(Serialize, Deserialize)]
enum ShippedDesign<'a> {
    Constant,
    Indicators(Groups),
    Hats { knots: Knots, y: Cow<'a, [f64]>, rank: usize },
    Columns { values: Option<Array2<f64>>, frame: Box<Frame> },
}

impl<'a> Shipment<'a> {
    /// `stored` is the partition in the matrix's numbering, and `rows` those of its rows that count.
    fn new(
        pass: &Pass<'a>,
        stored: &Range<usize>,
        rows: &Range<usize>,
        input: &'a [f64],
        outputs: usize,
    ) -> Self {
        let at_hand = |source: Source<'_>| {
            let shape = (rows.len(), source.columns());
            source
                .matrix
                .partitions()
                .is_none()
                .then(|| Array2::from_shape_fn(shape, |(i, j)| source.get(rows.start + i, j)))
        };
        let (x, columns) = (at_hand(pass.x.less(None)), pass.design.source());
        let design = match pass.design {
            Design::Constant => ShippedDesign::Constant,
            Design::Indicators(groups) => ShippedDesign::Indicators(Groups {
                labels: groups.labels[rows.clone()].to_vec(),
                bounds: groups.bounds.clone(),
                sizes: groups.sizes.clone(),
            }),
            Design::Hats { knots, y, rank } => {
                ShippedDesign::Hats { knots: knots.clone(), y: y[rows.clone()].into(), rank: *rank }
            }
            Design::Columns { frame, .. } => {
                ShippedDesign::Columns { values: columns.and_then(at_hand), frame: frame.clone() }
            }
        };
        Self {
            shape: (stored.len(), columns.filter(|_| x.is_some()).unwrap_or(pass.x).columns()),
            selection: (rows.len() < stored.len())
                .then(|| rows.clone().map(|row| pass.x.original(row) - stored.start).collect()),
            first: rows.start,
            x,
            centres: pass.x.centres().map(|centres| centres.of_rows(rows)),
            design,
            weights: pass.weights.map(|weights| weights[rows.clone()].into()),
            total: pass.total,
            input: input.get(rows.clone()).unwrap_or_default().into(),
            outputs,
        }
    }
}
