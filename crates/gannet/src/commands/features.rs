use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use gannet_core::network::{FlowRow, FlowSchema, FlowTable};
use gannet_core::{DataOptions, Detector, FeatureSet, FeatureTable, ImageRow, payload_images};
use gannet_io::Source;

use crate::options::{Labels, check_csv_output};
use crate::output::{CsvWriter, in_order, write_to};
use crate::status::note;

#[derive(Args)]
pub struct Features {
    /// A list of URLs, a table with a column of them, a capture or a sensor log; labels are carried over
    input: String,
    /// The set of features [default: lexical, or conn for a capture file]
    #[arg(long, value_name = "NAME")]
    schema: Option<SetName>,
    /// The CSV file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The model whose brands, suffixes and popular sites are used
    #[arg(long, value_name = "MODEL", default_value = "builtin:url")]
    model: String,

    /// For payload: the column or columns that hold it [default: the one named like it]
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    payload: Vec<String>,
    #[command(flatten)]
    labels: Labels,
    #[command(flatten)]
    collecting: crate::lookups::Collecting,
}

#[derive(Clone, Copy, ValueEnum)]
enum SetName {
    /// Lengths, counts, keywords, brands, popularity and platforms
    Lexical,
    /// The 98 lexical columns of the Vrbančič phishing table
    Vrbancic,
    /// A row for each flow, as in Zeek's conn.log
    Conn,
    /// A row for each flow, with the 28 columns of KDD Cup 1999 that headers give
    Kdd,
    /// A payload's bytes, repeated to the 7,500 of a 50 by 50 image in three colours
    Payload,
}

impl Features {
    pub fn run(self) -> Result<()> {
        check_csv_output(self.output.as_deref(), &[self.input.clone(), self.model.clone()])?;
        let is_capture = || {
            Source::can_reopen(&self.input)
                && Source::open(&self.input).is_ok_and(|source| source.is_capture())
        };
        match self.schema.unwrap_or_else(|| if is_capture() { SetName::Conn } else { SetName::Lexical }) {
            SetName::Conn => self.of_flows(FlowSchema::Conn),
            SetName::Kdd => self.of_flows(FlowSchema::Kdd),
            SetName::Payload => self.of_payloads(),
            SetName::Lexical => self.of_urls(FeatureSet::Lexical),
            SetName::Vrbancic => self.of_urls(FeatureSet::Vrbancic),
        }
    }

    fn of_flows(self, schema: FlowSchema) -> Result<()> {
        ensure!(!self.collecting.lookups, "--lookups applies to URLs, not to flows");
        let mut table = FlowTable::open(Source::open(&self.input)?, schema, &self.labels.into());
        let render = |rows: Vec<FlowRow>| {
            let mut csv = CsvWriter::default();
            for row in rows {
                row.into_fields().iter().for_each(|field| csv.cell(field.into()));
                csv.end_row();
            }
            csv.finish()
        };
        write_to(self.output.as_deref(), |out| {
            // An input that cannot be read gives an error, and not an empty table.
            let mut heading = CsvWriter::heading(&table.columns);
            in_order(&mut table, render, |text| {
                out.write_all(&std::mem::take(&mut heading)).and_then(|()| out.write_all(&text))
            })?;
            let tally = table.finish()?;
            tally.warnings().iter().for_each(|warning| note(warning));
            ensure!(!tally.is_empty(), "{}: it holds no valid packet or row", self.input);
            note(&tally.of_input());
            Ok(out.write_all(&heading)?)
        })
    }

    fn of_payloads(self) -> Result<()> {
        let data = DataOptions { payload: self.payload, ..self.labels.into() };
        let (columns, batches) = payload_images(Source::open(&self.input)?, &data)?;
        let render = |rows: gannet_core::Result<Vec<ImageRow>>| -> Result<_> {
            let mut csv = CsvWriter::default();
            for row in rows? {
                row.cells().for_each(|cell| csv.cell(cell));
                csv.end_row();
            }
            Ok(csv.finish())
        };
        write_to(self.output.as_deref(), |out| {
            out.write_all(&CsvWriter::heading(&columns))?;
            in_order(batches, render, |text| Ok(out.write_all(&text?)?))
        })
    }

    fn of_urls(self, set: FeatureSet) -> Result<()> {
        let detector = Detector::load(&self.model)?;

        let collector = self.collecting.collector(&detector, set)?;
        let (mut table, records) = FeatureTable::open(&detector, set, &self.input, &self.labels.into())?;
        table.columns.splice(1..1, collector.iter().flat_map(|own| own.columns().map(String::from)));
        let render = |records: gannet_core::Result<_>| -> Result<_> {
            let (records, mut csv) = (records?, CsvWriter::default());
            let rows = table.rows(&records);
            let answers = collector.as_ref().map(|own| (own, own.ask(rows.iter().flatten())));
            for (place, row) in rows.iter().flatten().enumerate() {
                let (mut cells, found) =
                    (row.cells(), answers.iter().flat_map(|(own, all)| own.cells(&all[place])));
                cells.next().into_iter().chain(found).chain(cells).for_each(|cell| csv.cell(cell));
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
