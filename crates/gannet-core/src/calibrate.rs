//! Fitting a model's thresholds to a site's own benign traffic.

use foldhash::HashMap;
use gannet_io::Source;
use gannet_learn::calibration::Quantiles;
use gannet_url::Url;
use xxhash_rust::xxh3::xxh3_64;

use crate::data::find_label;
use crate::detector::Kind;
use crate::{DataOptions, Detector, Error, Progress, Records, Result, Scanner};

/// Benign raw scores. Busy URLs and hosts count once, or a few of them would set the thresholds.
#[derive(Default)]
struct Traffic {
    rows: Vec<f32>,
    urls: HashMap<u64, f32>,
    hosts: HashMap<u64, f32>,
}

fn quantiles<'a>(margins: impl Iterator<Item = &'a f32>) -> Quantiles {
    Quantiles::new(margins.map(|&margin| (margin, 1.0)).collect())
}

impl Detector {
    /// A copy whose false-alarm budget refers to `traffic`, which is taken as benign except where
    /// a label says otherwise.
    pub fn calibrate(
        &self,
        traffic: &[String],
        fpr: Option<f64>,
        data: &DataOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        // The other measures were taken at the old thresholds.
        let mut provenance = self.provenance.clone();
        provenance.held_back.retain(|name, _| name.ends_with("_auc"));
        if let Kind::Network(model) = &self.kind {
            let (model, calibration) = model.calibrate(&self.calibration, traffic, fpr, data, progress)?;
            return Ok(Self::new(Kind::Network(Box::new(model)), calibration, provenance));
        }
        let scanner = Scanner::without_reasons(self, None)?;
        let (mut benign, mut skipped) = (Traffic::default(), [0; 2]);
        for file in traffic {
            progress.stage(&format!("scoring {file}"));
            let mut label = None;
            let inputs = scanner.open_with(Source::open(file)?, None, |table| {
                label = find_label(table, data, scanner.label_of_model()).ok();
                data.label.iter().try_for_each(|name| table.require(name).map(drop))
            })?;
            for records in inputs {
                self.gather(&scanner, &records?, label, data, &mut benign, &mut skipped)?;
            }
        }
        for (count, what) in skipped
            .iter()
            .zip(["invalid records", "rows labelled as threats"])
            .filter(|(count, _)| **count > 0)
        {
            progress.note(&format!("left out {count} {what}"));
        }

        let mut calibration = self.calibration.clone();
        let budget = fpr.or(calibration.fpr).unwrap_or(crate::decision::DEFAULT_FPR);
        calibration.benign = quantiles(benign.rows.iter().chain(benign.urls.values()));
        if let Kind::Url(_) = self.kind {
            let hosts = quantiles(benign.hosts.values());
            match [&calibration.benign, &hosts].map(|quantiles| quantiles.threshold(budget).is_some()) {
                [false, true] => {
                    progress.note("too few URLs have a path, so only the threshold for bare hosts changes");
                    (calibration.benign, calibration.benign_hosts) =
                        (self.calibration.benign.clone(), Some(hosts));
                }
                [true, false] => {
                    progress.note("there are too few distinct hosts, so the threshold for bare hosts stays")
                }
                _ => calibration.benign_hosts = Some(hosts),
            }
        }
        calibration.set_budget(Some(budget), progress)?;
        Ok(Self::new(self.kind.clone(), calibration, provenance))
    }

    fn gather(
        &self,
        scanner: &Scanner,
        records: &Records,
        label: Option<usize>,
        data: &DataOptions,
        benign: &mut Traffic,
        skipped: &mut [u64; 2],
    ) -> Result<()> {
        let mut reader = self.label_reader(data);
        let mut urls = Vec::new();
        for (index, row) in scanner.scan(records).into_iter().enumerate() {
            let Some(margin) = row.margin else {
                skipped[0] += 1;
                continue;
            };
            if let Some((batch, column)) = records.batch().zip(label)
                && reader
                    .read(&batch.text(index, column))
                    .map_err(|cause| {
                        Error::in_file(records.file(), format!("line {}: {cause}", batch.line(index)))
                    })?
                    .1
            {
                skipped[1] += 1;
            } else if let Some(url) = row
                .url
                .as_deref()
                .and_then(|text| Url::parse(text).ok())
                .filter(|_| matches!(self.kind, Kind::Url(_)))
            {
                let url = url.target().unwrap_or_else(|| url.into_owned());
                if !url.is_bare() {
                    benign.urls.insert(
                        xxh3_64(format!("{}/{:?}", url.short_host(), url.path_and_query()).as_bytes()),
                        margin,
                    );
                }
                urls.push(url);
            } else {
                benign.rows.push(margin);
            }
        }
        if let Kind::Url(model) = &self.kind {
            let hosts: Vec<Url> = urls.iter().map(Url::host_only).collect();
            benign.hosts.extend(
                hosts.iter().map(|host| xxh3_64(host.short_host().as_bytes())).zip(model.margins(&hosts)),
            );
        }
        Ok(())
    }
}
