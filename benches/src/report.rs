//! The results of a run, as JSON and as a Markdown table.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::rows::{KERNEL_SUITE, Row};

#[derive(Default, Serialize, Deserialize)]
pub struct Driver {
    pub platform: String,
    pub device: String,
    pub version: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Value(f64),
    Skipped(String),
    Failed(String),
}

impl Outcome {
    fn value(&self) -> Option<f64> {
        if let Self::Value(value) = *self { Some(value) } else { None }
    }

    pub fn describe(&self, unit: &str) -> String {
        match self {
            Self::Value(value) => {
                let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
                format!("{value:.decimals$} {unit}")
            }
            Self::Skipped(reason) => reason.clone(),
            Self::Failed(reason) => format!("FAILED: {reason}"),
        }
    }
}

#[derive(Serialize)]
pub struct Line {
    pub name: &'static str,
    unit: &'static str,
    /// One for each driver.
    outcomes: Vec<Outcome>,
    /// How many times better the first driver did than the second.
    pub ratio: Option<f64>,
}

#[derive(Serialize)]
pub struct Report {
    /// Pyroclast comes first.
    pub drivers: Vec<Driver>,
    small_sizes: bool,
    pub rows: Vec<Line>,
    kernel_geometric_mean: Option<f64>,
}

impl Report {
    pub fn new(rows: &[&Row], mut measured: Vec<(Driver, Vec<Outcome>)>, small_sizes: bool) -> Self {
        measured.sort_by_key(|(driver, _)| driver.platform != "Pyroclast");
        let ratio = |index: usize, row: &Row| {
            let (ours, theirs) = (measured[0].1[index].value()?, &measured.get(1)?.1);
            let stand_in = || theirs[rows.iter().position(|other| Some(other.name) == row.stand_in)?].value();
            let theirs = theirs[index].value().or_else(stand_in)?;
            Some(if row.unit.ends_with("/s") { ours / theirs } else { theirs / ours }).filter(|ratio| ratio.is_normal())
        };
        let line = |(index, row): (usize, &&Row)| {
            let outcomes = measured.iter().map(|(_, outcomes)| outcomes[index].clone()).collect();
            Line { name: row.name, unit: row.unit, outcomes, ratio: ratio(index, row) }
        };
        let rows: Vec<_> = rows.iter().enumerate().map(line).collect();
        // A mean that left out a failed kernel would flatter.
        let suite: Option<Vec<_>> =
            rows.iter().filter(|row| row.name.starts_with(KERNEL_SUITE)).map(|row| row.ratio).collect();
        let mean = |ratios: Vec<f64>| ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
        let kernel_geometric_mean = suite.filter(|ratios| !ratios.is_empty()).map(mean);
        Self {
            drivers: measured.into_iter().map(|(driver, _)| driver).collect(),
            small_sizes,
            rows,
            kernel_geometric_mean,
        }
    }

    pub fn has_failure(&self) -> bool {
        self.rows.iter().flat_map(|row| &row.outcomes).any(|outcome| matches!(outcome, Outcome::Failed(_)))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for Driver { platform, device, version } in &self.drivers {
            writeln!(f, "- {platform}: {device}, driver {version}")?;
        }
        let platforms = self.drivers.iter().map(|driver| driver.platform.clone());
        let mut table =
            vec![["Row".into()].into_iter().chain(platforms).chain(["Ratio".into()]).collect::<Vec<String>>()];
        for row in &self.rows {
            let cell = |outcome: &Outcome| outcome.describe(row.unit).lines().next().unwrap_or_default().to_owned();
            let ratio = row.ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
            table.push([row.name.into()].into_iter().chain(row.outcomes.iter().map(cell)).chain([ratio]).collect());
        }
        let width = |column: usize| table.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0).min(32);
        let widths: Vec<_> = (0..table[0].len()).map(width).collect();
        table.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        writeln!(f)?;
        for cells in table {
            cells.iter().zip(&widths).try_for_each(|(cell, &width)| write!(f, "| {cell:width$} "))?;
            writeln!(f, "|")?;
        }
        if let [first, second, ..] = &self.drivers[..] {
            writeln!(f, "\nA ratio above 1 means that {} did better than {}.", first.platform, second.platform)?;
        }
        self.kernel_geometric_mean.iter().try_for_each(|mean| writeln!(f, "Geometric mean of the kernels: {mean:.2}"))
    }
}
