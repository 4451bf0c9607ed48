use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use gannet_core::{Detector, FeatureSet, FeatureTable};

use crate::options::{Labels, check_csv_output};
use crate::output::{CsvWriter, in_order, write_to};
use crate::status::note;

#[derive(Args)]
pub struct Features {
    /// A list of URLs or a table with a column of them, whose labels are carried over
    input: String,
    /// The set of features
    #[arg(long, value_name = "NAME", default_value = "lexical")]
    schema: SetName,
    /// The CSV file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The model whose brands, suffixes and popular sites are used
    #[arg(long, value_name = "MODEL", default_value = "builtin:url")]
    model: String,
    #[command(flatten)]
    labels: Labels,
}

#[derive(Clone, Copy, ValueEnum)]
enum SetName {
    /// Lengths, counts, keywords, brands, popularity and platforms
    Lexical,
    /// The 98 lexical columns of the Vrbančič phishing table
    Vrbancic,
}

impl Features {
    pub fn run(self) -> Result<()> {
        check_csv_output(self.output.as_deref(), &[self.input.clone(), self.model.clone()])?;
        let detector = Detector::load(&self.model)?;
        let set = if let SetName::Lexical = self.schema { FeatureSet::Lexical } else { FeatureSet::Vrbancic };
        let (table, records) = FeatureTable::open(&detector, set, &self.input, &self.labels.into())?;
        let render = |records: gannet_core::Result<_>| -> Result<_> {
            let (records, mut csv) = (records?, CsvWriter::default());
            let rows = table.rows(&records);
            for row in rows.iter().flatten() {
                row.cells().for_each(|cell| csv.cell(cell));
                csv.end_row();
            }
            Ok((csv.finish(), rows.len(), rows.iter().flatten().count()))
        };
        write_to(self.output.as_deref(), |out| {
            let (mut all, mut valid) = (0, 0);
            out.write_all(&CsvWriter::heading(&table.columns))?;
            in_order(records, render, |rendered| -> Result<()> {
                let (text, more, more_valid) = rendered?;
                (all, valid) = (all + more, valid + more_valid);
                Ok(out.write_all(&text)?)
            })?;
            ensure!(valid > 0, "{}: it holds no URL", self.input);
            if all > valid {
                note(&format!("left out {} records that hold no URL", all - valid));
            }
            Ok(())
        })
    }
}
