//! Fitting a model's thresholds to a site's own benign traffic.

use std::collections::BTreeMap;

use foldhash::HashMap;
use gannet_io::Source;
use gannet_learn::calibration::Quantiles;
use gannet_url::Url;
use xxhash_rust::xxh3::xxh3_64;

use crate::data::find_label;
use crate::decision::Calibration;
use crate::detector::Kind;
use crate::drift::{PROFILED_ROWS, Profile, Sight};
use crate::error::percent;
use crate::{DataOptions, Detector, Error, Progress, Records, Result, Scanner};

/// The most of the traffic that is taken for threats, on the strength of its scores.
const MOST_TAINT: f64 = 0.02;
/// The share of clean traffic that may score as high as typical threats.
const CHANCE: f64 = 0.001;

/// Raw scores. Each host counts once, or a few busy ones would set the thresholds.
#[derive(Default)]
struct Traffic {
    rows: Vec<f32>,
    /// By host and URL.
    urls: BTreeMap<(u64, u64), f32>,
    hosts: HashMap<u64, f32>,
    sight: Sight,
}

impl Traffic {
    /// Table rows and URLs with a path, each with its weight.
    fn weighted(&self) -> Vec<(f32, f32)> {
        let urls: Vec<(u64, f32)> = self.urls.iter().map(|(&(host, _), &margin)| (host, margin)).collect();
        let of_hosts = urls
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|own| own.iter().map(|url| (url.1, 1.0 / own.len() as f32)));
        self.rows.iter().map(|&margin| (margin, 1.0)).chain(of_hosts).collect()
    }
}

/// The quantiles of `rows` without the threats among them, and the share that those make up.
///
/// Benign rows seldom score as high as the upper two fifths of `threats`, whose scores are given
/// falling. If too many do, they are taken for threats. If they also spread over both fifths as
/// threats do, and are not one campaign, the rest of that spread is taken out below them.
fn untainted(mut rows: Vec<(f32, f32)>, threats: &[f32]) -> (Quantiles, f64) {
    rows.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.total_cmp(&b.1)));
    let weight_from =
        |margin: f32| rows.iter().take_while(|row| row.0 >= margin).map(|row| f64::from(row.1)).sum::<f64>();
    let recall_from = |margin: f32| {
        threats.partition_point(|&threat| threat >= margin) as f64 / threats.len().max(1) as f64
    };
    let total = weight_from(f32::MIN);
    let [top, high, middling] = [1, 2, 3]
        .map(|fifths| threats.get(threats.len() * fifths / 5).map_or(0.0, |&mark| weight_from(mark)));
    // Many such rows, or ever more of them at lower scores, are the tail of the site's own traffic.
    let is_tainted = (2.0 + CHANCE * total..MOST_TAINT * total).contains(&high)
        && middling <= 2.0 * (high + CHANCE * total);
    let (high, spread) = if is_tainted { (high, 5.0 * top.min(high - top)) } else { (0.0, 0.0) };
    let allowance =
        |margin: f32| (high + spread * (recall_from(margin) - 0.4).max(0.0)).min(MOST_TAINT * total);
    let mut removed = 0.0;
    rows.retain(|&(margin, weight)| {
        let is_threat = removed + f64::from(weight) / 2.0 < allowance(margin);
        removed += if is_threat { f64::from(weight) } else { 0.0 };
        !is_threat
    });
    (Quantiles::new(rows), removed / total.max(f64::MIN_POSITIVE))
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
            let (model, calibration, sight) =
                model.calibrate(&self.calibration, traffic, fpr, data, progress)?;
            let profile = Profile::with_benign(self.profile.as_ref(), &sight);
            return Ok(Self::new(Kind::Network(Box::new(model)), calibration, provenance)
                .with_profile(Some(profile)));
        }
        let scanner = Scanner::without_reasons(self, None)?;
        let (mut benign, mut skipped) = (Traffic::default(), [0; 2]);
        for file in traffic {
            progress.stage(&format!("scoring {file}"));
            let mut label = None;
            let inputs = scanner.open_with(Source::open(file)?, None, |table| {
                let column = find_label(table, data, scanner.label_of_model()).ok();
                label = column.map(|column| (column, table.columns()[column].clone()));
                data.label.iter().try_for_each(|name| table.require(name).map(drop))
            })?;
            for records in inputs {
                self.gather(&scanner, &records?, label.as_ref(), data, &mut benign, &mut skipped)?;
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
        let threats = self.profile.as_ref().map_or(&[][..], |profile| &profile.threats);
        let margins = |is_bare: bool| {
            threats.iter().filter(|own| own.1 == is_bare).map(|own| own.0).collect::<Vec<f32>>()
        };
        let taint;
        (calibration.benign, taint) = untainted(benign.weighted(), &margins(false));
        if let Kind::Url(_) = self.kind {
            let hosts =
                untainted(benign.hosts.values().map(|&margin| (margin, 1.0)).collect(), &margins(true)).0;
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
        if taint > 0.0 {
            progress.note(&format!("left out {} of the traffic, which scores as threats do", percent(taint)));
        }
        let recall = |calibration: &Calibration| {
            let thresholds = calibration.thresholds(None)?.unwrap_or_default();
            let found = threats.iter().filter(|&&(margin, is_bare)| margin > thresholds.of(is_bare));
            Ok::<_, Error>(percent(found.count() as f64 / threats.len() as f64))
        };
        progress.note(&match threats.len() {
            0 => "the model has no record of its threats, so the recall given up is unknown".into(),
            _ => format!(
                "recall on the threats of its training goes from {} to {}",
                recall(&self.calibration)?,
                recall(&calibration)?
            ),
        });
        let profile = Profile::with_benign(self.profile.as_ref(), &benign.sight);
        Ok(Self::new(self.kind.clone(), calibration, provenance).with_profile(Some(profile)))
    }

    fn gather(
        &self,
        scanner: &Scanner,
        records: &Records,
        label: Option<&(usize, String)>,
        data: &DataOptions,
        benign: &mut Traffic,
        skipped: &mut [u64; 2],
    ) -> Result<()> {
        let mut reader = self.label_reader(data);
        let (mut urls, mut labelled_threats) = (Vec::new(), Vec::new());
        for (index, row) in
            scanner.scan(records).into_iter().enumerate().filter(|(_, row)| row.message().is_none())
        {
            let Some(margin) = row.margin else {
                skipped[0] += 1;
                continue;
            };
            if let Some((batch, &(column, ref name))) = records.batch().zip(label)
                && reader
                    .read(&batch.text(index, column))
                    .map_err(|cause| {
                        // Traffic often has a `status` or a `category` that is no label.
                        let advice = format!("; or, if `{name}` holds no labels, leave it out with --drop");
                        Error::in_file(records.file(), format!("line {}: {cause}{advice}", batch.line(index)))
                    })?
                    .1
            {
                skipped[1] += 1;
                labelled_threats.push(index);
            } else if let Some(url) = row
                .url
                .as_deref()
                .and_then(|text| Url::parse(text).ok())
                .filter(|_| matches!(self.kind, Kind::Url(_)))
            {
                let url = url.target().unwrap_or_else(|| url.into_owned());
                if !url.is_bare() {
                    benign.urls.insert(
                        (
                            xxh3_64(url.short_host().as_bytes()),
                            xxh3_64(format!("{:?}", url.path_and_query()).as_bytes()),
                        ),
                        margin,
                    );
                }
                urls.push(url);
            } else {
                benign.rows.push(margin);
            }
        }
        // The sample thins out as it fills, so that later traffic is in it too.
        let step = 1 << (4 * benign.sight.margins.len() / PROFILED_ROWS).min(30);
        benign.sight.append(
            self.sight(records, |row| {
                row % step == step / 2 && labelled_threats.binary_search(&row).is_err()
            }),
        );
        if let Kind::Url(model) = &self.kind {
            let hosts: Vec<Url> = urls.iter().map(Url::host_only).collect();
            benign.hosts.extend(
                hosts.iter().map(|host| xxh3_64(host.short_host().as_bytes())).zip(model.margins(&hosts)),
            );
        }
        Ok(())
    }
}
